# Where the emitter hands over a nest of the cube path: chooses among img2col, mad, transfers and eviction.


cdef NodeId without_load3d(Emitter* em, NodeId store) noexcept nogil:
    """`load3d_l1_ub(x, ...)` is x: its other arguments repeat the attribute's."""
    cdef Node node = at(em.arena, store)[0], value = at(em.arena, node.value)[0]
    if value.op != Op.CALL or value.mode != Fn.UNKNOWN or not count_of(em.arena, value.arguments):
        return store
    if strcmp(text_of(em.arena, value.callee), b"load3d_l1_ub"):
        return store
    return with_slots(em.arena, store, node.buffer, node.index, item(em.arena, value.arguments, 0), 0)


cdef bint reads_operands(Emitter* em, Nest* nest) noexcept nogil:
    """Whether the nest reads L0A or L0B."""
    cdef int index
    for index in range(1, operand_count(nest)):
        if scope_of(em, &nest.operands[index]) in (Scope.L0A, Scope.L0B):
            return True
    return False


cdef bint is_whole_window(Emitter* em, Cube* cube) noexcept nogil:
    """Whether no loop has been opened since the attribute."""
    cdef size_t index
    for index in range(cube.window_frames, em.frames.size()):
        if em.frames[index].op == Op.FOR:
            return False
    return True


cdef bint emit_vector_sum(
    Emitter* em, Cube* cube, Nest* nest, const NodeId* loops, int count, NodeId update, Condition clears
) except -1 nogil:
    """A sum of products whose result has moved to UB: clear it all, and then add."""
    if at(em.arena, update).uses & USES_CUBE_SCOPE or any_order(em, nest) != ALWAYS or nest.serial_axes:
        return False
    if count and not nest.term:
        return False
    cdef Node clear = at(em.arena, cube.clearing.store)[0]
    if when(em, clears):
        clear.index = at(em.arena, update).index
        lower_in_loops(
            em, nest, loops, count, with_slots(em.arena, cube.clearing.store, clear.buffer, clear.index, clear.value, 0)
        )
        end(em)
    lower_in_loops(em, nest, loops, count, update)
    return True


cdef int emit_whole(Emitter* em, Cube* cube, Nest* nest, const NodeId* loops, int count, NodeId store) except -1 nogil:
    """Returns an Outcome. If that is PEEL, it may have opened a branch and emitted the nest in the other arm."""
    cdef Condition free, clears = NEVER
    em.absorbed = -1
    if is_placeholder(em, cube):
        if not is_whole_window(em, cube):
            refuse(em.context, em.statement, b"pragma_im2col needs one plain nest that fills whole fractals", b"", b"")
        emit_im2col(em, cube, nest)
        return DONE
    if cube.window and is_whole_window(em, cube) and emit_load3d(em, cube, nest, loops):
        return DONE
    if cube.clearing.store and not clears_first(em, cube, nest, loops, &clears):
        return PEEL
    if at(em.arena, nest.operands[0].buffer).mode == Scope.L0C and (cube.clearing.store or reads_operands(em, nest)):
        return emit_product(em, cube, nest, clears)
    if cube.clearing.store:
        return DONE if emit_vector_sum(em, cube, nest, loops, count, store, clears) else PEEL
    free = any_order(em, nest)
    if free != ALWAYS and (free == NEVER or not em.machine.cubes):
        return PEEL
    begin_if(em, free)
    if not emit_staged(em, nest, count - cube.added_loops):
        end(em)
        return PEEL
    return PEEL if begin_else(em) else DONE


cdef int give_up(Emitter* em, Cube* cube, NodeId store) except -1 nogil:
    cdef Node* node = at(em.arena, store)
    cdef const char* why = b"L1 is copied in whole blocks, L0 in whole fractals, and only mad reads L0A and L0B"
    if not node.uses & USES_CUBE_SCOPE:
        refuse(em.context, em.statement, b"an index of this sum needs the vector unit: store it first", b"", b"")
    if at(em.arena, node.buffer).mode == Scope.L0C and at(em.arena, node.value).uses & USES_CUBE_SCOPE:
        why = b"the operands do not have the layout or the types of mad"
        if em.machine.cubes:
            why = b"the operands do not have the layout or the types of mad, or zeros after the last of K"
    elif em.machine.cubes:
        why = b"the cube has no way to or from UB, and Fixpipe only casts and applies relu"
    if em.has_halves:
        refuse(em.context, em.statement, b"the cube's half of a kernel cannot do this: {}", why, b"")
    evict(em, cube, store, why)
    return 0


cdef int lower_in_digits(
    Emitter* em, Cube* cube, Nest* nest, const NodeId* loops, int count, NodeId store, int which, int64_t divisor
) except -1 nogil:
    """Replace one loop by two over its whole groups of `divisor`, and by one more over what is left."""
    cdef Node loop = at(em.arena, loops[which])[0]
    cdef Size extent = normal_size(em, loop.extent)
    cdef Size groups = quotient(em, extent, divisor), rest = remainder(em, extent, divisor)
    cdef NodeId name = at(em.arena, loop.variable).name, guard = cube.clearing.guard, bias = cube.clearing.bias
    cdef NodeId high = fresh_var(em.arena, name, DType.INT32)
    cdef Digits digits = Digits(loop.variable, divisor, 0, fresh_var(em.arena, name, DType.INT32))
    cdef vector[NodeId] split
    cdef int parts, index, is_rest
    parts = 1 if equals(rest, 0) else 2
    cube.cut_loops += parts - 1
    for is_rest in range(parts):
        split.clear()
        for index in range(count):
            if index == which and not is_rest:
                split.push_back(with_slots(em.arena, loops[which], high, loop.start, node_of(em, groups), loop.body))
            split.push_back(loops[index])
        split[which + (not is_rest)] = with_slots(
            em.arena, loops[which], digits.low, loop.start, node_of(em, rest if is_rest else fixed(divisor)), loop.body
        )
        digits.high = node_of(em, groups) if is_rest else high
        cube.clearing.guard = in_digits(em, &digits, guard) if cube.clearing.store else 0
        cube.clearing.bias = in_digits(em, &digits, bias) if cube.clearing.store else 0
        cube.added_loops += not is_rest
        lower_cube_nest(em, cube, nest, split.data(), <int>split.size(), in_digits(em, &digits, store))
        cube.added_loops -= not is_rest
    cube.cut_loops -= parts - 1
    cube.clearing.guard, cube.clearing.bias = guard, bias
    return 0


cdef bint split_a_loop(
    Emitter* em, Cube* cube, Nest* nest, const NodeId* loops, int count, NodeId store
) except -1 nogil:
    """Lower the nest in digits, if some loop is divided. An inner one may leave a rest only if the order is free.

    Where that depends on the parameters, it returns False within the arm in which it is not.
    """
    cdef int64_t divisor
    cdef Condition free
    cdef Node loop
    cdef int which
    if cube.added_loops < MAX_LOOPS:
        for which in range(count):
            loop = at(em.arena, loops[which])[0]
            divisor = divisor_of(em, store, loop.variable)
            if divisor and equals(normal_size(em, loop.start), 0):
                if not which or equals(remainder(em, normal_size(em, loop.extent), divisor), 0):
                    lower_in_digits(em, cube, nest, loops, count, store, which, divisor)
                    return True
                free = NEVER if cube.clearing.store or cube.window else order_is_free(em, loops, count, store)
                if when(em, free):
                    lower_in_digits(em, cube, nest, loops, count, store, which, divisor)
                    return not begin_else(em)
    return False


cdef int lower_cube_nest(
    Emitter* em, Cube* cube, Nest* nest, const NodeId* loops, int count, NodeId store
) except -1 nogil:
    cdef size_t depth = em.frames.size()
    cdef int outcome = PEEL
    cdef Node loop
    if count <= MAX_LOOPS and is_rectangular(em, loops, count, at(em.arena, store).buffer):
        if not when(em, runs(em, loops, count)):
            return 0
        if gather_on_cube(em, cube, nest, loops, count, store):
            outcome = emit_whole(em, cube, nest, loops, count, store)
        elif emit_padded(em, cube, nest, loops, count, store):
            outcome = DONE
        elif split_a_loop(em, cube, nest, loops, count, store):
            outcome = DONE
    if outcome == PEEL and count:
        loop = at(em.arena, loops[0])[0]
        begin_for(em, loop.variable, loop.start, loop.extent, loop.mode)
        lower_cube_nest(em, cube, nest, loops + 1, count - 1, store)
    elif outcome != DONE:
        give_up(em, cube, store)
    end_to(em, depth)
    return 0


cdef NodeId lower_on_cube(
    Emitter* em, Cube* cube, Nest* nest, const NodeId* loops, int count, NodeId statement
) except -1 nogil:
    """Lower a store in its loops if it belongs to the cube path. If not, return it for the vector emitters."""
    if cube.window:
        statement = without_load3d(em, statement)
    if not (at(em.arena, statement).uses & USES_CUBE_SCOPE or cube.clearing.store or is_placeholder(em, cube)):
        return statement
    if not em.machine.types[<int>Fn.MAD]:
        refuse(em.context, statement, b"{} has no cube path: keep the buffers in UB", em.machine.name, b"")
    if note(em, at(em.arena, statement).buffer).tracked and at(em.arena, statement).uses & USES_CUBE_SCOPE:
        evict(em, cube, statement, b"fargmax and fargmin keep their positions only in UB")
    else:
        lower_cube_nest(em, cube, nest, loops, count, expand_store(em, statement))
    return 0
