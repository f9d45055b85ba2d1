# Argmax and argmin. The buffer keeps the extreme value; two more keep its position and the elements seen.

cdef enum:
    SHORT_ROW = 3  # up to here scalar code is cheaper


cdef int track_positions(Emitter* em, NodeId allocation) except -1 nogil:
    cdef Node node = at(em.arena, allocation)[0]
    cdef Size count = element_count(em, node.extents)
    cdef NodeId positions = allocate(em, b"positions_local_UB_", DType.INT32, Scope.UB, count)
    cdef NodeId updates = allocate(em, b"updates_local_UB_", DType.INT32, Scope.UB, count)
    note(em, node.buffer).positions, note(em, node.buffer).updates = positions, updates
    return 0


cdef bint is_extreme_update(Emitter* em, NodeId store) except -1 nogil:
    cdef Node node = at(em.arena, store)[0]
    cdef Node call = at(em.arena, node.value)[0]
    if not node.uses & USES_ARG_EXTREME:
        return False
    if call.op == Op.CALL and (call.mode == Fn.FARGMAX or call.mode == Fn.FARGMIN) and note(em, node.buffer).positions:
        if item(em.arena, call.arguments, 0) == make_load(em.arena, node.buffer, node.index):
            if not (
                at(em.arena, item(em.arena, call.arguments, 1)).uses | at(em.arena, node.index).uses
            ) & USES_ARG_EXTREME:
                return True
    cdef const char* cause = b"fargmax and fargmin must update an on-chip element, as in r[i] = fargmax(r[i], x)"
    return refuse(em.context, em.statement, cause, b"", b"")


cdef void begin_improving(Emitter* em, Node* store, NodeId index, NodeId value) noexcept nogil:
    """Open the branch in which `value` is the new extreme. On a tie the earlier one stays, and the first NaN wins."""
    cdef int op = Op.LE if at(em.arena, store.value).mode == Fn.FARGMAX else Op.GE
    cdef NodeId held = make_load(em.arena, store.buffer, index)
    cdef NodeId beats = make_not(em.arena, make_binary(em.arena, op, value, held))
    begin_if(em, make_binary(em.arena, Op.AND, beats, make_binary(em.arena, Op.EQ, held, held)))
    put_store(em, store.buffer, index, value)


cdef void end_improving(Emitter* em, Node* store, NodeId index, Size position, Size seen) noexcept nogil:
    cdef NodeId updates = note(em, store.buffer).updates
    cdef Size before = Size(make_load(em.arena, updates, index), 0)
    put_store(em, note(em, store.buffer).positions, index, node_of(em, plus(em, before, position)))
    end(em)
    put_store(em, updates, index, node_of(em, plus(em, before, seen)))


cdef int emit_extreme_update(Emitter* em, NodeId store) except -1 nogil:
    cdef Node node = at(em.arena, store)[0]
    cdef NodeId index = scalar_form(em, NULL, node.index)
    begin_improving(em, &node, index, scalar_form(em, NULL, item(em.arena, at(em.arena, node.value).arguments, 1)))
    end_improving(em, &node, index, fixed(0), fixed(1))
    em.tally.report.pattern = b"scalar"
    return 0


cdef Size read_lane_number(Emitter* em, Operand* pairs, Size pair) noexcept nogil:
    """A pair's second element is a lane number in raw bits."""
    cdef Operand number = pairs[0]
    cdef NodeId arguments[2]
    cdef int dtype = DType.UINT16 if byte_width(pairs.dtype) == 2 else DType.UINT32
    cdef NodeId holder = allocate(em, b"lane_local_REG_", dtype, Scope.REG, fixed(1))
    cdef NodeId value = make_load(em.arena, holder, node_of(em, fixed(0)))
    number.base = offset(plus(em, number.base, scaled(em, pair, 2)), 1)
    arguments[0] = make_call(em.arena, Fn.REG, dtype, CallKind.EXTERN, &value, 1)
    arguments[1] = pointer(em, &number, fixed(1), Access.READ)
    put_typed_call(em, Fn.REG_MOV, dtype, arguments, 2, em.machine.prices.scalar)
    return Size(converted(em, DType.INT32, value), 0)


cdef void search(Emitter* em, Node* store, Operand* terms, Size length, int fn) noexcept nogil:
    """One repeat for each 256 bytes of terms, then one over their results: the position is rebuilt level by level."""
    cdef int64_t block = per_block(terms.dtype), lanes = REPEAT_BLOCKS * block
    cdef Size whole = quotient(em, length, lanes), rest = remainder(em, length, lanes), position = fixed(0)
    cdef Shape shape
    shape.rank, shape.extent[0] = 1, scaled(em, units(em, length, lanes), 2)
    cdef Operand best, last = terms[0], pairs = scratch(em, &shape, terms.dtype, NULL)
    cdef bint two_levels = upper_bound(em, length) > lanes
    if not two_levels:
        whole, rest = fixed(0), length
    if when(em, at_least(em, whole, 1)):
        set_mask(em, run_mask(em, fixed(0), fixed(lanes)))
        put_across(em, fn, &pairs, terms, whole, 1, fixed(block), fixed(lanes))
        end(em)
    if when(em, at_least(em, rest, 1)):
        best = pairs
        best.base, last.base = scaled(em, whole, 2), plus(em, terms.base, scaled(em, whole, lanes))
        set_mask(em, run_mask(em, fixed(0), rest))
        put_across(em, fn, &best, &last, fixed(1), 1, fixed(block), fixed(lanes))
        end(em)
    best = pairs
    if two_levels:
        set_mask(em, only_lanes(em, run_mask(em, fixed(0), shape.extent[0]), UINT64_MAX // 3))
        shape.extent[0] = fixed(2)
        best = scratch(em, &shape, terms.dtype, NULL)
        put_across(em, fn, &best, &pairs, fixed(1), 1, fixed(block), fixed(lanes))
    begin_improving(em, store, store.index, element(em, &best))
    if two_levels:
        position = quotient(em, read_lane_number(em, &best, fixed(0)), 2)
    position = plus(em, scaled(em, position, lanes), read_lane_number(em, &pairs, position))
    end_improving(em, store, store.index, position, length)


cdef bint emit_extreme_row(Emitter* em, NodeId loop, NodeId store) except -1 nogil:
    """Emit a loop of at least one update to one element. False, with nothing emitted, if it has to stay a loop."""
    cdef Node node = at(em.arena, store)[0]
    cdef NodeId term = item(em.arena, at(em.arena, node.value).arguments, 1)
    cdef int fn = Fn.VCMAX if at(em.arena, node.value).mode == Fn.FARGMAX else Fn.VCMIN
    cdef Nest row, piece
    cdef Operand terms
    if (
        dtype_of(em.arena, term) != dtype_of(em.arena, node.buffer)
        or not supports(em.machine, fn, dtype_of(em.arena, term))
    ):
        return False
    if mentions(em.arena, term, node.buffer):
        return False
    if not gather(em, &row, &loop, 1, with_slots(em.arena, store, node.buffer, node.index, term, 0)):
        return False
    if not equals(row.operands[0].stride[0], 0) or upper_bound(em, row.shape.extent[0]) <= SHORT_ROW:
        return False
    node.index = node_of(em, row.operands[0].base)
    cdef int64_t lanes = REPEAT_BLOCKS * per_block(dtype_of(em.arena, term))
    cdef Parts parts = split(row.shape.extent[0], lanes * lanes // 2)
    while next_part(em, &parts):
        piece = row
        narrow(em, &piece.shape, piece.operands.data(), operand_count(&piece), 0, parts.start, parts.length)
        terms = fetch_in_full(em, &piece, term)
        search(em, &node, &terms, parts.length, fn)
    em.tally.report.pattern, em.tally.report.instruction = b"arg_extreme", fn
    return True
