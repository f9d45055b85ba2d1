# Keeps emitted instructions from silently changing what a kernel's own instructions rely on.

cdef enum:
    MOST_DOUBLED_LOOPS = 10  # one within another
    ATOMIC_TYPE = 1 << 30  # tracked as a register of its own, since it outlasts set_atomic_none

cdef struct Registers:
    int own  # those that may hold what the kernel itself has put there
    int lost  # those that an emitted instruction may since have changed

cdef cppclass Review:
    Context* context
    NodeId first_emitted
    bint sets_masks
    bint emitted
    NodeId flag  # one of the kernel's own flags or barriers
    bint has_addresses
    NodeId spoiler
    vector[NodeId] items


cdef inline bint restores_default(int fn) noexcept nogil:
    return fn == Fn.SET_ATOMIC_ADD_CLOSE or fn == Fn.SET_ATOMIC_NONE or fn == Fn.SET_MASK_NORM


cdef int written_by(int fn) noexcept nogil:
    """The mask is left out, since it is set again."""
    cdef int written = row_of(fn).writes & ~<int>Register.VECTOR_MASK
    if written != Register.ATOMIC_MODE or restores_default(fn):
        return written
    if fn == Fn.SET_ATOMIC_ADD_OPEN:
        return written | ATOMIC_TYPE
    return written if fn in (Fn.SET_ATOMIC_ADD, Fn.SET_ATOMIC_MAX, Fn.SET_ATOMIC_MIN) else <int>ATOMIC_TYPE


cdef int review_call(Review* review, NodeId statement, int fn, Registers* state) except -1 nogil:
    cdef int written = written_by(fn), read = row_of(fn).reads
    cdef const char* cause = b"this nest changes a register that the kernel's own {} needs later: move the nest"
    if statement >= review.first_emitted:
        review.emitted = True
        if (read | written) & state.own & Register.ATOMIC_MODE:
            refuse(review.context, statement, b"this nest stores while the kernel's own atomic add is on", b"", b"")
        if uses_vector_mask(fn) and state.own & Register.MASK_MODE:
            refuse(review.context, statement, b"this nest runs while the kernel's own mask is a counter", b"", b"")
        if written & state.own:
            state.lost, review.spoiler = state.lost | written, statement
        return 0
    if read & state.own & Register.ATOMIC_MODE:
        read |= ATOMIC_TYPE
    if read & state.lost:
        refuse(review.context, review.spoiler, cause, fn_name(fn), b"")
    if is_signal(fn):
        review.flag = statement
    state.own = state.own & ~written if restores_default(fn) else state.own | written
    if not (review.sets_masks and uses_vector_mask(fn)):  # lanes that are off keep their old bits
        state.lost &= ~written
    return 0


cdef int follow(Review* review, NodeId statement, Registers* state, int laps) except -1 nogil:
    """A loop is walked twice, for what one trip leaves to the next."""
    cdef Arena* arena = review.context.arena
    cdef Node node = at(arena, statement)[0]
    cdef Registers other = state[0]
    cdef int walks, index
    if node.op == Op.BLOCK:
        for index in range(count_of(arena, statement)):
            follow(review, item(arena, statement, index), state, laps)
    elif node.op == Op.FOR:
        walks = 2 if laps < MOST_DOUBLED_LOOPS else 1
        for _ in range(walks):
            follow(review, node.body, state, laps + 1)
            state.own, state.lost = state.own | other.own, state.lost | other.lost
    elif node.op == Op.BRANCH:
        follow(review, node.then, state, laps)
        follow(review, node.otherwise, &other, laps)
        state.own, state.lost = state.own | other.own, state.lost | other.lost
    elif node.op == Op.EVALUATE and op_of(arena, node.expression) == Op.CALL:
        review_call(review, statement, at(arena, node.expression).mode, state)
    review.has_addresses |= node.op == Op.ALLOCATE and node.address != 0
    return 0


cdef NodeId without_flags(Review* review, NodeId tree) noexcept nogil:
    cdef Arena* arena = review.context.arena
    cdef Node node = at(arena, tree)[0]
    cdef size_t start = review.items.size()
    cdef NodeId statement
    cdef int index
    if node.op == Op.EVALUATE:
        return 0 if op_of(arena, node.expression) == Op.CALL and is_signal(at(arena, node.expression).mode) else tree
    if node.op == Op.BLOCK:
        for index in range(count_of(arena, tree)):
            statement = without_flags(review, item(arena, tree, index))
            if statement:
                review.items.push_back(statement)
        return block_of_tail(arena, &review.items, start)
    for index in range(4):
        if op_of(arena, slots(&node)[index]) == Op.BLOCK:
            slots(&node)[index] = without_flags(review, slots(&node)[index])
    return with_slots(arena, tree, node.a, node.b, node.c, node.d)


cdef NodeId respect_handwritten(Context* context, NodeId kernel, NodeId first_emitted, bint sets_masks) except -1 nogil:
    """Refuse a lowering that spoils a register. Flags that no longer cover every instruction are left to `build`."""
    cdef Registers state = Registers(0, 0)
    cdef Review review
    review.context, review.first_emitted, review.sets_masks = context, first_emitted, sets_masks
    review.emitted, review.flag, review.has_addresses = False, 0, False
    follow(&review, at(context.arena, kernel).body, &state, 0)
    if not review.emitted or not review.flag:
        return kernel
    if review.has_addresses and not context.synchronises:
        refuse(context, review.flag, b"these flags do not cover the loop nests: give the kernel to build()", b"", b"")
    return without_flags(&review, kernel)
