# What the analyses share: the facts in scope, a memo for each node, and a stack of terms.

cdef enum:
    # A tree of at most this many nodes is walked by recursion, and may be walked more than once.
    SMALL_TREE = 160
    LEAST_WORK = 1 << 18
    WORK_PER_NODE = 16

cdef struct Term:
    NodeId atom  # anything but a sum or a constant; a product of atoms is a chain of MUL nodes
    int64_t coefficient  # never 0 or INT64_MIN in a closed sum

cdef struct NodeMemo:
    uint32_t epoch  # the next four fields hold only while this is the state's epoch
    bint has_range
    NodeId canonical
    NodeId simplified
    Range range
    int32_t fact  # the latest fact about the node, counting from 1
    uint32_t walk  # the last walk that reached the node
    NodeId image  # that walk's result for it

cdef struct Fact:
    NodeId subject
    int32_t previous  # the fact before this one about the same subject
    Range range  # includes what earlier facts say
    NodeId slack  # absent, or an expression that is never negative and has the term subject*weight
    int64_t weight
    bint exact  # the slack is always 0

cdef enum AssumptionKind:
    LOOP  # variable, start, extent
    DEFINITION  # variable, value
    CONDITION  # condition, whether it holds
    SIMPLE_CONDITION  # the same, already simplified

cdef struct Assumption:  # what a caller said; it is turned into facts only once a question needs them
    int kind
    NodeId subject
    NodeId first
    NodeId second
    NodeId newest  # the highest id in this assumption and those before it
    size_t facts_before
    uint32_t epoch_before

cdef cppclass Analyzer:
    Arena* arena
    vector[NodeMemo] memos
    vector[Term] terms  # in use up to `top`
    int top
    vector[Fact] facts
    vector[Assumption] assumed
    vector[NodeId] pending  # the stack of range_of
    vector[NodeId] answers  # room for whoever opened the state
    int relations  # facts that have a slack
    size_t digested  # assumed that have become facts
    uint32_t epoch  # names the set of facts in scope
    uint32_t clock  # the source of fresh epochs and walks
    int depth  # of the simplifier's recursion
    int assumptions  # conditions that the simplifier has assumed on its way down
    int rule_nesting
    bint unsettled  # the round in hand did something after which another may find more
    int proof_steps  # left for the proof in hand
    int64_t work  # terms that the call in hand may still collect
    # The simplifier, for the modules below it that must call back.
    NodeId (*canonical)(Analyzer*, NodeId) noexcept nogil
    NodeId (*simplified)(Analyzer*, NodeId) noexcept nogil


cdef inline Analyzer* begin(Analyzer* state) noexcept nogil:
    """Start on a question."""
    state.top, state.work = 0, LEAST_WORK + WORK_PER_NODE * state.arena.nodes.size()
    return state


cdef inline NodeMemo* marks_of(Analyzer* state, NodeId node) noexcept nogil:
    """A memo, for the fields that outlast an epoch. The pointer lasts until a newer node is asked about."""
    if <size_t>node >= state.memos.size():
        state.memos.resize(state.arena.nodes.size() + 64)
    return &state.memos[node]


cdef inline NodeMemo* memo_of(Analyzer* state, NodeId node) noexcept nogil:
    cdef NodeMemo* memo = marks_of(state, node)
    if memo.epoch != state.epoch:
        memo.epoch, memo.has_range, memo.canonical, memo.simplified = state.epoch, False, 0, 0
    return memo


cdef inline Term* room_for(Analyzer* state, int count) noexcept nogil:
    """The top of the stack of terms, with space for `count` more. This may move the stack."""
    if <size_t>(state.top + count) > state.terms.size():
        state.terms.resize(2 * (state.top + count) + 256)
    return state.terms.data() + state.top


cdef inline int32_t latest_fact(Analyzer* state, NodeId node) noexcept nogil:
    return state.memos[node].fact if <size_t>node < state.memos.size() else 0


cdef inline bint is_pinned(Analyzer* state, NodeId variable, int64_t* value) noexcept nogil:
    """Whether the facts leave a variable one value."""
    cdef int32_t position = latest_fact(state, variable)
    if not position or state.facts[position - 1].range.modulus:
        return False
    value[0] = state.facts[position - 1].range.low
    return True


cdef inline uint32_t tick(Analyzer* state) noexcept nogil:
    state.clock += 1
    return state.clock
