# Instructions that set a register, and flags and barriers.

cdef struct Signal:  # the operands of set_flag and wait_flag. A barrier has only `source`
    int source
    int waiter
    int event


cdef bint has_pipe(int kind, int pipe) noexcept nogil:
    if kind == Core.VECTOR_CORE:
        return pipe != Pipe.M and pipe != Pipe.MTE1 and pipe != Pipe.FIX
    return pipe != (Pipe.V if kind == Core.CUBE_CORE else Pipe.FIX)


cdef int pipe_named(Chip* chip, const char* name, int first, int last) noexcept nogil:
    cdef int pipe
    for pipe in range(first, last + 1):
        if strcmp(name, pipe_name(pipe)) == 0:
            if has_pipe(chip.kind, pipe):
                return pipe
            return fail(
                chip, Fault.ILLEGAL, b"a %s of %.60s has no %s",
                kind_name(chip.kind) if chip.kind else <const char*>b"core", chip.machine.name, name,
            )
    return fail(chip, Fault.ILLEGAL, b"%.40s is not a pipe that can be named here", name)


cdef inline bint cube_lacks_flags(int first, int second) noexcept nogil:
    cdef int pair = 1 << first | 1 << second
    return pair >> Pipe.S & 1 or pair == 1 << Pipe.M | 1 << Pipe.MTE3


cdef bint decode_signal(Chip* chip, int fn, const Operand* operands, Signal* signal) noexcept nogil:
    if fn == Fn.PIPE_BARRIER:
        signal.source = pipe_named(chip, operands[0].name, Pipe.V, Pipe.ALL)
        return not chip.fault
    cdef const Operand* event = operands + 2
    cdef long number = event.value.i
    signal.source = pipe_named(chip, operands[0].name, 0, PIPE_COUNT - 1)
    signal.waiter = pipe_named(chip, operands[1].name, 0, PIPE_COUNT - 1)
    if event.kind == OperandKind.NAME:
        if strncmp(event.name, b"EVENT_ID", 8) or strlen(event.name) != 9:
            return fail(chip, Fault.ILLEGAL, b"%.40s is not an event id", event.name)
        number = event.name[8] - c"0"
    signal.event = <int>number
    if signal.source == signal.waiter:
        fail(chip, Fault.ILLEGAL, b"a flag joins two different pipes")
    if chip.kind == Core.CUBE_CORE and cube_lacks_flags(signal.source, signal.waiter):
        fail(chip, Fault.ILLEGAL, b"a cube core has no flags between %s and %s", operands[0].name, operands[1].name)
    check_field(chip, b"the event id", number, 0, min(chip.machine.event_ids, <int>EVENT_COUNT) - 1)
    return not chip.fault


cdef bint synchronise(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    cdef Signal signal
    if not decode_signal(chip, call.fn, operands, &signal) or not checks_pipes(chip):
        return not chip.fault
    if call.fn == Fn.SET_FLAG:
        return raise_flag(chip, signal.source, signal.waiter, signal.event)
    if call.fn == Fn.WAIT_FLAG:
        return await_flag(chip, signal.source, signal.waiter, signal.event)
    drain(chip, signal.source)
    return True


cdef bint move_compare_mask(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    cdef Region* region = operands[0].region
    cdef bint to_memory = call.fn == Fn.GET_CMPMASK
    if not (check_aligned(chip, operands, 32) and reach(chip, region, operands[0].offset, 16, to_memory)):
        return False
    if to_memory:
        memcpy(region.bytes + operands[0].offset, chip.registers.compared, 16)
        forget_exact(region, operands[0].offset, 16)
    else:
        memcpy(chip.registers.compared, region.bytes + operands[0].offset, 16)
    return touch_compared(chip, not to_memory)


cdef bint set_vector_mask(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    chip.registers.mask[1], chip.registers.mask[0] = operands[0].value.i, operands[1].value.i
    chip.registers.mask_is_stale = False
    return True


cdef bint set_scale(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    cdef Value scale = convert(
        operands[0].dtype, DType.FLOAT16, Rounding.NEAREST, chip.cast_precision, operands[0].value
    )
    chip.registers.scale = scale.f
    return True


cdef bint set_feature_map(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    chip.registers.feature_map = operands[0].value.i
    return True


cdef bint set_padding(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    cdef Value value = operands[0].value
    chip.registers.padding = half_bits(value.f) if is_float(operands[0].dtype) else <uint64_t>value.i
    return True


cdef bint check_atomics_ended(Chip* chip) noexcept nogil:
    """The 910B changes the mode on its scalar pipe, and nothing promises that a waiting store keeps the old one."""
    cdef int pipe = chip.registers.atomic_pipe
    if not (checks_pipes(chip) and chip.machine.has_modes):
        return True
    cdef int64_t complete = max(chip.order.complete[pipe][pipe], chip.order.complete[<int>Pipe.S][pipe])
    return chip.registers.last_atomic <= complete or fail(
        chip, Fault.RACE, b"race on the atomic mode: a store may still use it; missing before: pipe_barrier(%s)",
        pipe_name(pipe),
    )


cdef bint set_atomic(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    chip.registers.atomic = call.operation
    if call.fn == Fn.SET_ATOMIC_ADD_OPEN:
        chip.registers.atomic_type = TYPE_OF_POINTER
    elif call.operation == Op.NIL:
        chip.registers.atomic_type = DType.VOID
    return check_atomics_ended(chip)


cdef bint set_atomic_type(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    chip.registers.atomic_type = call.operation
    return check_atomics_ended(chip)


cdef bint set_mask_mode(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    """Both modes use one register, whose contents mean nothing in the other."""
    chip.registers.mask_is_stale |= chip.registers.counts != (call.fn == Fn.SET_MASK_COUNT)
    chip.registers.counts = call.fn == Fn.SET_MASK_COUNT
    return True


cdef bint set_pad_value(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    chip.registers.pad_value = operands[0].value.i
    return True
