# Any nest that reads or writes L1 or L0 and is no product: one transfer if that will do, or else by way of scratch.
#
# Scratch keeps the strides of the buffer that it stands for, so the transfer between the two is a plain one.


cdef Operand* copied_operand(Emitter* em, Nest* nest) noexcept nogil:
    """The source, if the nest is a copy, perhaps with the kind of conversion that a transfer makes."""
    cdef NodeId value = nest.value
    if op_of(em.arena, value) == Op.CAST:
        if at(em.arena, value).dtype == DType.FLOAT32 or rounding_of(em.arena, value) == Rounding.NEAREST:
            value = at(em.arena, value).operand
    return leaf_of(em, nest, value) if op_of(em.arena, value) == Op.LOAD else NULL


cdef bint is_only_writer(Emitter* em, NodeId buffer) noexcept nogil:
    """Whether the statement is. The 910B pads a copy to L1 with zeros, so there others may store zeros too."""
    cdef int site = note(em, buffer).site, own = note(em, em.statement).site
    cdef bint pads_with_zeros = em.machine.cubes and at(em.arena, buffer).mode == Scope.L1
    if not site or note(em, buffer).opaque:
        return False
    if not em.sites[site].previous:
        return True
    while site == own or (site and pads_with_zeros and is_zero(em.arena, at(em.arena, em.sites[site].statement).value)):
        site = em.sites[site].previous
        if not site:
            return True
    return False


cdef bint owns_padding(Emitter* em, Nest* nest, int loops) noexcept nogil:
    """Whether what follows each row of the destination, up to a whole unit, can hold nothing that is needed."""
    cdef Operand* destination = &nest.operands[0]
    cdef Size row = nest.shape.extent[0]
    if not is_only_writer(em, destination.buffer):
        return False
    if not row.expr and row.value <= unit_of(scope_of(em, destination), destination.dtype):
        return True  # every run of the statement leaves the same part of a unit alone
    return runs_once(em, destination.buffer, note(em, em.statement).site, loops)


cdef bint runs_forwards(Emitter* em, Shape* shape, Operand* operand) noexcept nogil:
    cdef int axis
    for axis in range(shape.rank):
        if at_least(em, operand.stride[axis], 0) != ALWAYS:
            return False
    return True


cdef NodeId allocate_stage(Emitter* em, int scope, int dtype, Size count) noexcept nogil:
    """Absent if it would take more than half of the scope."""
    cdef int64_t most = upper_bound(em, count)
    if most < UNBOUNDED and most * byte_width(dtype) <= em.machine.capacity[scope] // 2:
        count = fixed(most)
    elif not count.expr:
        return 0
    if scope == Scope.L1:
        return allocate(em, b"stage_local_L1_", dtype, scope, count)
    return allocate(em, b"stage_local_UB_", dtype, scope, count)


cdef bint stage_source(Emitter* em, Shape* shape, Operand* source) noexcept nogil:
    """Bring all the units that the operand spans to UB, and point it there."""
    cdef int scope = scope_of(em, source)
    if (scope != Scope.L1 and scope != Scope.L0C) or not runs_forwards(em, shape, source):
        return False
    cdef int64_t unit = unit_of(scope, source.dtype), known = residue(em, source.base, unit)
    cdef Size lead = fixed(known) if known >= 0 else remainder(em, source.base, unit)
    cdef Shape run = shape[0]
    run.rank, run.extent[0] = 1, padded(em, plus(em, span(em, shape, source, shape.rank), lead), unit)
    cdef Step step
    start_copy(&step, &run, source, source)
    step.operands[0].buffer = allocate_stage(em, Scope.UB, source.dtype, run.extent[0])
    step.operands[0].base, step.operands[1].base = fixed(0), minus(em, source.base, lead)
    step.operands[0].stride[0] = step.operands[1].stride[0] = fixed(1)
    if not step.operands[0].buffer or not emit_transfer(em, &step):
        return False
    need_slack(em, source.buffer, source.dtype, unit - 1)
    source.buffer, source.base, source.pad_free = step.operands[0].buffer, lead, False
    return True


cdef bint stage_destination(Emitter* em, Nest* nest) noexcept nogil:
    """Compute the nest into the scope from which its destination can be reached, and copy it on."""
    cdef Operand* destination = &nest.operands[0]
    cdef int scope = scope_of(em, destination)
    cdef int64_t unit = unit_of(scope, destination.dtype)
    cdef Step step
    start_copy(&step, &nest.shape, destination, destination)
    merge_axes(em, &step.shape, step.operands, 2)
    if not starts_on(em, &step.shape, step.operands, unit) or not runs_forwards(em, &step.shape, step.operands):
        return False
    cdef Size count = padded(em, span(em, &step.shape, step.operands, step.shape.rank), unit)
    scope = Scope.L1 if scope == Scope.L0A or scope == Scope.L0B or scope == Scope.BT else Scope.UB
    if scope == Scope.UB and em.machine.cubes:
        return False
    destination.buffer, destination.base = allocate_stage(em, scope, destination.dtype, count), fixed(0)
    destination.pad_free = scope == Scope.L1 and (step.shape.rank == nest.shape.rank)
    step.operands[1].buffer, step.operands[1].base = destination.buffer, destination.base
    return destination.buffer and emit_cube_nest(em, nest) and emit_transfer(em, &step)


cdef bint store_result(Emitter* em, Nest* nest) noexcept nogil:
    """Fixpipe cannot read GM, so every update is an atomic one."""
    cdef Operand* destination = &nest.operands[0]
    if nest.own and destination.dtype == DType.BFLOAT16:
        narrow_update(em, nest)
    cdef int op = op_of(em.arena, nest.value)
    if nest.own and not (nest.term and can_be_atomic(em, op, destination.dtype, nest.atomic)):
        return False
    cdef Epilogue epilogue = read_epilogue(em.arena, nest.term if nest.own else nest.value)
    if not epilogue.load or reduced_axes(&nest.shape, destination):
        return False
    if dtype_of(em.arena, nest.value) != destination.dtype:
        return False
    cdef Step step
    start_copy(&step, &nest.shape, destination, leaf_of(em, nest, epilogue.load))
    if nest.own:
        begin_atomic(em, op, destination.dtype)
    cdef bint stored = emit_fixpipe(em, &step, epilogue.relu)
    if nest.own:
        put_call(em, Fn.SET_ATOMIC_NONE, NULL, 0, em.machine.prices.setting)
    return stored


cdef bint emit_cube_nest(Emitter* em, Nest* nest) noexcept nogil:
    cdef Operand* source = copied_operand(em, nest)
    cdef Step step
    cdef int index
    if source:
        start_copy(&step, &nest.shape, &nest.operands[0], source)
        if emit_transfer(em, &step):
            return True
    if em.machine.cubes and scope_of(em, nest.operands.data()) == Scope.GM:
        return store_result(em, nest)
    if em.machine.cubes and scope_of(em, nest.operands.data()) == Scope.L1 and is_zero(em.arena, nest.value):
        return clear_l1(em, &nest.shape, nest.operands.data())
    if in_cube(em, nest.operands[0].buffer):
        return stage_destination(em, nest)
    for index in range(1, operand_count(nest)):
        source = &nest.operands[index]
        # A load under a condition may lie outside its buffer, so its span cannot be copied.
        if in_cube(em, source.buffer):
            if has_choice(em, nest.value) or not stage_source(em, &nest.shape, source):
                return False
    nest.operands[0].pad_free = False
    emit_nest(em, nest)
    return True


cdef bint emit_staged(Emitter* em, Nest* nest, int loops) noexcept nogil:
    """Emit a nest of `loops` source loops in any order. False, with nothing emitted, if there is no way."""
    cdef bint into_cube = in_cube(em, nest.operands[0].buffer)
    if nest.serial_axes or (into_cube and nest.own):
        return False
    order_axes(em, &nest.shape, nest.operands.data(), operand_count(nest), 0)
    nest.operands[0].pad_free = into_cube and owns_padding(em, nest, loops)
    cdef Trial trial
    begin_trial(em, &trial, False)
    if emit_cube_nest(em, nest):
        return True
    discard(em, &trial)
    return False
