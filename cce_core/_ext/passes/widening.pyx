"""Turns a loop over several nests into an axis of each. Private buffers get a slice for every iteration.

If UB cannot hold all the slices, the loop stays, and each of its iterations does the work of several.
"""

from libc.stdint cimport int64_t

from cce_core._ext.ir.arena cimport Arena, Node, NodeId, at, make_int, op_of, with_slots
from cce_core._ext.ir.containers cimport vector
from cce_core._ext.ir.dtypes cimport BLOCK_BYTES, DType, Scope
from cce_core._ext.ir.ops cimport Op
from cce_core._ext.passes.dependences cimport can_distribute
from cce_core._ext.passes.geometry cimport (
    copy_nest, gcd, insert_axis, locate, magnitude, normalise, relocate, repeated_axes, split_to_fit, writes_densely,
)
from cce_core._ext.passes.lifetimes cimport peak_of_footprints
from cce_core._ext.passes.model cimport (
    MAX_AXES, MAX_STRIDE, Access, Buffer, Item, Kind, Nest, Order, Range, allocate_after, block_bytes, buffer_like,
    count_uses, has_body, in_gm, insert_after, is_movable, new_nest, new_stamp, resize, round_up,
)
from cce_core._ext.passes.pricing cimport padding_ratio, price_of
from cce_core._ext.passes.templates cimport (
    add_linear, add_term, count_bound, factor_of, is_axis, steps_with, uses_beyond_factors,
)

cdef enum:
    SETTLING_ROUNDS = 4
    DIVISORS_TRIED = 64

cdef double LEAST_OVERHEAD = 0.12  # a tile stays as it is if issuing instructions takes less of its time

cdef cppclass Plan:
    Program* program
    Item* loop
    Node header
    int64_t trips  # an upper bound, if `count` is set
    NodeId count
    int64_t chunk  # if set, slices are interleaved in runs of this many elements
    int stamp  # of the buffers that the body allocates; `base` is the length of their slices
    vector[Item*] nests  # `used` is set on those that differ between iterations
    vector[Buffer*] buffers


cdef bint fits_an_axis(Plan* plan, Nest* nest) noexcept nogil:
    cdef Arena* arena = plan.program.arena
    cdef Access trial
    cdef int64_t step
    cdef int k
    if nest.rank == MAX_AXES or (nest.guard and plan.count) or uses_beyond_factors(arena, nest, plan.header.a):
        return False
    for k in range(nest.operands):
        trial = nest.operand[k]
        step = factor_of(trial.terms, plan.header.a)
        if step and not add_linear(plan.program, &trial, plan.header.b, step, NULL, 0):
            return False
    return True


cdef bint read_body(Plan* plan) noexcept nogil:
    cdef Item* item = plan.loop.body
    plan.nests.clear()
    plan.buffers.clear()
    plan.stamp = new_stamp(plan.program)
    while item:
        if item.kind == Kind.NEST and fits_an_axis(plan, item.nest):
            plan.nests.push_back(item)
            item.used = False
        elif item.kind == Kind.ALLOCATION and is_movable(item.buffer):
            plan.buffers.push_back(item.buffer)
            item.buffer.stamp, item.buffer.base = plan.stamp, 0
        elif item.kind != Kind.GONE:
            return False
        item = item.next
    return not plan.nests.empty()


cdef inline bint is_private(Plan* plan, Buffer* buffer) noexcept nogil:
    return buffer != NULL and buffer.stamp == plan.stamp


cdef bint differs_between_iterations(Plan* plan, Nest* nest) noexcept nogil:
    """A fill or a broadcast counts as differing: its readers would otherwise have to repeat it themselves."""
    cdef int k
    if not is_private(plan, nest.operand[0].buffer) or repeated_axes(nest) or steps_with(nest, plan.header.a):
        return True
    for k in range(nest.operands):
        if nest.operand[k].buffer and nest.operand[k].buffer.varies:
            return True
    return False


cdef inline bint is_padded(Nest* nest) noexcept nogil:
    cdef Buffer* buffer = nest.operand[0].buffer
    return nest.order == Order.MAP and not writes_densely(nest) and buffer.size <= buffer.span + BLOCK_BYTES


cdef void find_what_varies(Plan* plan) noexcept nogil:
    cdef Item* item
    cdef Buffer* buffer
    cdef size_t index
    cdef int k, rounds = 0
    cdef bint settled = False
    for index in range(plan.nests.size()):
        item = plan.nests[index]
        for k in range(item.nest.operands):
            if item.nest.operand[k].buffer:
                item.nest.operand[k].buffer.varies = False
    while not settled:
        settled, rounds = True, rounds + 1
        for index in range(plan.nests.size()):
            item = plan.nests[index]
            if not item.used and (rounds > SETTLING_ROUNDS or differs_between_iterations(plan, item.nest)):
                buffer = item.nest.operand[0].buffer
                item.used, buffer.varies, settled = True, True, False
                # Rows that were padded stay so from slice to slice.
                buffer.base = max(buffer.base, buffer.size if is_padded(item.nest) else buffer.span)


cdef int64_t continued_row(Plan* plan, Nest* nest, int k) noexcept nogil:
    """The length of the operand's rows if the next iteration goes on where each ends, otherwise 0."""
    cdef int64_t step = factor_of(nest.operand[k].terms, plan.header.a), row = 1
    cdef int axis
    for axis in range(nest.rank):
        if nest.operand[k].stride[axis] == 1:
            row = nest.extent[axis]
    return row if step == row else 0


cdef bint interleave(Plan* plan, Nest* nest, int64_t slices) noexcept nogil:
    """Open a gap after each chunk of the private operands, for the other slices. False if one straddles chunks."""
    cdef Access grid, spread
    cdef Access* access
    cdef Range coordinates[2]
    cdef int k
    grid.offset, grid.stride[0], grid.stride[1] = 0, plan.chunk, 1
    spread.offset, spread.stride[0], spread.stride[1] = 0, plan.chunk * slices, 1
    for k in range(nest.operands):
        access = &nest.operand[k]
        if not is_private(plan, access.buffer) or access.buffer.base <= plan.chunk:
            continue
        if access.terms != NULL or access.shift or access.buffer.base % plan.chunk:
            return False
        if not split_to_fit(nest, k, &grid, 2) or not locate(nest, k, &grid, 2, coordinates) or nest.rank == MAX_AXES:
            return False
        if coordinates[1].low < 0 or coordinates[1].high >= plan.chunk or not relocate(nest, k, &grid, 2, &spread):
            return False
    return True


cdef void choose_chunk(Plan* plan, int64_t slices) noexcept nogil:
    """Where a loop steps along the rows of GM, so should its slices: the rows on chip then grow with those in GM."""
    cdef Nest trial
    cdef Nest* nest
    cdef int64_t row, chunk = 0
    cdef size_t index
    cdef int k
    plan.chunk = 0
    for index in range(plan.nests.size()):
        nest = plan.nests[index].nest
        for k in range(nest.operands):
            if in_gm(&nest.operand[k]) and factor_of(nest.operand[k].terms, plan.header.a):
                row = continued_row(plan, nest, k)
                if row == 0 or (chunk and row != chunk):
                    return
                chunk = row
    plan.chunk = chunk
    for index in range(plan.nests.size()):
        copy_nest(&trial, plan.nests[index].nest)
        if plan.chunk and not interleave(plan, &trial, slices):
            plan.chunk = 0


cdef int64_t most_that_fit(Plan* plan) noexcept nogil:
    """How many iterations' slices UB holds, with room for their rows to be padded."""
    cdef Program* program = plan.program
    cdef int64_t room = program.tile_budget - plan.loop.held, ratio = 1, peak
    cdef Buffer* buffer
    cdef size_t index
    for index in range(plan.buffers.size()):
        buffer = plan.buffers[index]
        buffer.footprint = buffer.width if buffer.base == 1 else block_bytes(buffer, buffer.base)
        if not buffer.base:
            room -= block_bytes(buffer, buffer.size)
    peak = peak_of_footprints(program, plan.loop.body)
    for index in range(plan.buffers.size()):
        plan.buffers[index].stamp = plan.stamp
    if peak == 0:
        return plan.trips
    for index in range(plan.nests.size()):
        ratio = max(ratio, padding_ratio(program.machine, plan.nests[index].nest))
    return room // (max(peak, <int64_t>BLOCK_BYTES // 2) * ratio)


cdef int64_t strip_length(Plan* plan, int64_t most) noexcept nogil:
    """Iterations to do at once, when not all fit: preferably whole blocks of GM, and no remainder."""
    cdef Program* program = plan.program
    cdef int64_t unit = 1, step, strips, fewest
    cdef double cycles = 0, overhead = 0
    cdef Nest* nest
    cdef size_t index
    cdef int k
    for index in range(plan.nests.size()):
        nest = plan.nests[index].nest
        cycles += price_of(program.machine, nest).cycles
        overhead += program.machine.prices.vector_issue
        for k in range(nest.operands):
            step = magnitude(factor_of(nest.operand[k].terms, plan.header.a))
            if step:
                most = min(most, (MAX_STRIDE - 1) // step)
            if step and in_gm(&nest.operand[k]):
                unit = max(unit, BLOCK_BYTES // gcd(BLOCK_BYTES, step * nest.operand[k].buffer.width))
                overhead += program.machine.prices.vector_issue
    if most < 2 or (overhead < LEAST_OVERHEAD * cycles and unit == 1):
        return 1
    if unit > most:
        unit = 1
    most -= most % unit
    fewest = (plan.trips + most - 1) // most
    for strips in range(fewest, min(fewest + DIVISORS_TRIED, fewest + fewest // 2 + 1)):
        if plan.trips % (strips * unit) == 0:
            return plan.trips // strips
    return round_up((plan.trips + fewest - 1) // fewest, unit)


cdef void add_axis(Plan* plan, Nest* nest, int64_t first, int64_t length, bint looped) noexcept nogil:
    """Make the nest do `length` iterations from the `first`; if `looped`, that many for each value of the variable."""
    cdef Access* access
    cdef int64_t step
    cdef int k
    if plan.chunk:
        interleave(plan, nest, length)
    insert_axis(nest, 0, length)
    nest.count[0] = plan.count
    nest.symbolic |= plan.count != 0
    for k in range(nest.operands):
        access = &nest.operand[k]
        step = factor_of(access.terms, plan.header.a)
        access.stride[0] = step
        if is_private(plan, access.buffer):
            access.stride[0] += min(access.buffer.base, plan.chunk or access.buffer.base)
        if step:
            access.terms = add_term(plan.program, access.terms, plan.header.a, step * (length * looped - 1))
            access.offset += step * first
            add_linear(plan.program, access, plan.header.b, step, NULL, 0)
    normalise(nest)


cdef void give_slices(Buffer* buffer, int64_t slice_length, int64_t slices) noexcept nogil:
    if slice_length:
        resize(buffer, slice_length * slices)
        buffer.scope = Scope.UB


cdef void add_remainder(Plan* plan, int64_t first) noexcept nogil:
    """Follow the loop with a copy of its body, on buffers of its own, for the iterations from `first`."""
    cdef Program* program = plan.program
    cdef Item* last = plan.loop
    cdef Item* item = plan.loop.body
    cdef Nest* nest
    cdef int k
    while item:
        if item.kind == Kind.ALLOCATION:
            item.buffer.partner = buffer_like(program, item.buffer, item.buffer.size)
            item.buffer.partner.span = item.buffer.span
            give_slices(item.buffer.partner, item.buffer.base, plan.trips - first)
            last = allocate_after(program, last, item.buffer.partner)
        elif item.kind == Kind.NEST:
            last = insert_after(program, last, Kind.NEST)
            last.nest = nest = new_nest(program)
            copy_nest(nest, item.nest)
            if item.used:
                add_axis(plan, nest, first, plan.trips - first, False)
            for k in range(nest.operands):
                if is_private(plan, nest.operand[k].buffer):
                    nest.operand[k].buffer = nest.operand[k].buffer.partner
            count_uses(nest, 1)
        item = item.next


cdef void dissolve(Item* loop) noexcept nogil:
    """Put a loop's body in its place."""
    cdef Item* last = loop.body
    while last.next:
        last = last.next
    last.next = loop.next
    loop.kind, loop.next = Kind.GONE, loop.body


cdef void widen(Plan* plan, Item* loop) noexcept nogil:
    cdef Program* program = plan.program
    cdef Arena* arena = program.arena
    cdef size_t index
    plan.loop, plan.header = loop, at(arena, loop.source)[0]
    if not is_axis(arena, &plan.header):
        return
    plan.trips = count_bound(arena, plan.header.c)
    plan.count = 0 if op_of(arena, plan.header.c) == Op.INT else plan.header.c
    if not read_body(plan) or not can_distribute(program, &plan.nests, plan.header.a, plan.trips):
        return
    find_what_varies(plan)
    cdef int64_t length = min(most_that_fit(plan), plan.trips) if plan.trips > 1 else 1
    if plan.count:
        # The loop may not run at all, so nothing can be taken out of it; and it cannot be cut into strips.
        for index in range(plan.nests.size()):
            if length < plan.trips or not plan.nests[index].used:
                return
    elif length < plan.trips:
        length = strip_length(plan, length)
        if length == 1:
            return
    cdef int64_t strips = plan.trips // length
    for index in range(plan.nests.size()):
        plan.nests[index].nest.source = 0  # even one that does not vary may name the variable, as in t*0
    choose_chunk(plan, length)
    if plan.trips % length:
        add_remainder(plan, strips * length)
    for index in range(plan.nests.size()):
        if plan.nests[index].used:
            add_axis(plan, plan.nests[index].nest, 0, length, strips > 1)
    for index in range(plan.buffers.size()):
        give_slices(plan.buffers[index], plan.buffers[index].base, length)
    if strips == 1:
        dissolve(loop)
    else:
        loop.source = with_slots(
            arena, loop.source, plan.header.a, make_int(arena, DType.INT32, 0), make_int(arena, DType.INT32, strips),
            plan.header.d,
        )


cdef void widen_list(Plan* plan, Item* item) noexcept nogil:
    cdef Item* following
    while item:
        following = item.next
        if has_body(item):
            widen_list(plan, item.body)
            widen_list(plan, item.otherwise)
        if item.kind == Kind.LOOP:
            widen(plan, item)
        item = following


cdef void widen_loops(Program* program) noexcept nogil:
    cdef Plan plan
    plan.program = program
    widen_list(&plan, program.body)
