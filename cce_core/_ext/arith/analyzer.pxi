# What the analyses share: the facts in scope, a memo for each node, and a stack of terms.

cdef enum:
    # A tree of at most this many nodes is walked by recursion, and may be walked more than once.
    SMALL_TREE = 160
    LEAST_WORK = 1 << 18
    WORK_PER_NODE = 16
    MAX_RECENT_TERMS = 8

# A slice of the state's stack of terms. It is open while terms are added, which only the topmost allows, and never
# changes once closed. Whoever starts a piece of work cuts the stack back afterwards. It is packed to pass in registers.
cdef extern from * nogil:
    """
    #include <new>
    struct Sum {
        int64_t constant;
        int32_t count;
        uint32_t packed;
        bool valid() const { return packed & 1; }
        int dtype() const { return packed >> 1 & 31; }
        int first() const { return packed >> 6; }
    };
    static inline Sum new_sum(int first, int count, int64_t constant, int dtype, bool valid) {
        return {constant, count, uint32_t(first) << 6 | dtype << 1 | valid};
    }
    static inline Sum sum_like(Sum like, int first, int count, int64_t constant) {
        return {constant, count, uint32_t(first) << 6 | (like.packed & 63)};
    }
    static inline void valid_if(Sum* total, bool holds) { total->packed &= ~uint32_t(!holds); }
    static inline void require_places(size_t terms) { if (terms >> 26) throw std::bad_alloc(); }
    """
    cdef struct Sum:
        int64_t constant
        int count
        int first "first()"
        int dtype "dtype()"
        bint valid "valid()"  # false once a number has overflowed; whatever is made from it is invalid too
    Sum new_sum(int first, int count, int64_t constant, int dtype, bint valid)
    Sum sum_like(Sum like, int first, int count, int64_t constant)  # with its type and validity
    void valid_if(Sum* total, bint holds)
    void require_places(size_t terms)

cdef struct Term:
    NodeId atom  # anything but a sum or a constant; a product of atoms is a chain of MUL nodes
    uint32_t rank  # terms are sorted by this, and then by compare_trees
    int64_t coefficient  # never 0 or INT64_MIN in a closed sum

cdef struct NodeMemo:
    Range range
    uint32_t range_epoch  # the range holds only while this is the state's epoch
    uint32_t epoch  # the same, for the next three fields
    NodeId canonical
    NodeId simplified
    bint reshaped  # the state's, once either was found
    int32_t fact  # the latest fact about the node, counting from 1
    uint32_t walk  # the last walk that reached the node
    NodeId image  # that walk's result for it

# The last sum of variables that this round collected. An index is often there twice: in a quotient and a remainder, or
# in a test of each end.
cdef struct RecentSum:
    uint32_t epoch
    int count
    NodeId read  # the tree that it came from
    NodeId written  # absent, or the layout of its terms
    int64_t read_constant
    int64_t written_constant
    Term terms[MAX_RECENT_TERMS]

cdef enum FactKind:  # the others bound a variable
    ABOUT_TREE = 1
    PINNING = 2  # it leaves a variable one value

cdef struct Fact:
    NodeId subject
    int32_t previous  # the fact before this one about the same subject
    Range range  # includes what earlier facts say
    int kind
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
    NodeMemo* memos  # the data of memo_storage, and its size
    NodeId memo_count
    Term* terms  # the same for term_storage, which is in use up to `top`
    int term_count
    int top
    RecentSum recent
    vector[NodeMemo] memo_storage
    vector[Term] term_storage
    vector[Fact] facts
    vector[Assumption] assumed
    vector[NodeId] pending  # the stack of range_of
    int relations  # facts that have a slack
    int tree_facts  # and those of each kind
    int pinning_facts
    size_t digested  # assumptions that have become facts
    uint32_t epoch  # names the set of facts in scope
    uint32_t clock  # the source of fresh epochs and walks
    int depth  # of the simplifier's recursion
    NodeId writing  # the tree whose sum is being collected only to be written back, or the absent node
    int assumptions  # conditions that the simplifier has assumed on its way down
    int rule_nesting
    bint unsettled  # the round in hand did something after which another may find more
    bint reshaped  # it did something after which another may find more, but only where atoms are nested
    int proof_steps  # left for the proof in hand
    int64_t work  # terms that the call in hand may still collect
    # The simplifier, for the modules below it that must call back.
    void (*add_canonical)(Analyzer*, Sum*, NodeId, int64_t) noexcept nogil
    Sum (*written_product)(Analyzer*, Sum, Sum) noexcept nogil
    NodeId (*simplified)(Analyzer*, NodeId) noexcept nogil


cdef inline Analyzer* begin(Analyzer* state) noexcept nogil:
    """Start on a question."""
    state.recent.epoch = 0
    state.top, state.work = 0, LEAST_WORK + WORK_PER_NODE * state.arena.nodes.size()
    return state


cdef void grow_memos(Analyzer* state) noexcept nogil:
    state.memo_storage.resize(state.arena.nodes.size() + 64)
    state.memos, state.memo_count = state.memo_storage.data(), state.memo_storage.size()


cdef void grow_terms(Analyzer* state, int count) noexcept nogil:
    cdef size_t needed = <size_t>state.top + count + 256
    require_places(needed + needed // 2)
    state.term_storage.resize(needed + needed // 2)
    state.terms, state.term_count = state.term_storage.data(), state.term_storage.size()


cdef inline NodeMemo* marks_of(Analyzer* state, NodeId node) noexcept nogil:
    """A memo, for the fields that outlast an epoch. The pointer lasts until a newer node is asked about."""
    if unlikely(node >= state.memo_count):
        grow_memos(state)
    return &state.memos[node]


cdef inline NodeMemo* memo_of(Analyzer* state, NodeId node) noexcept nogil:
    cdef NodeMemo* memo = marks_of(state, node)
    if memo.epoch != state.epoch:
        memo.epoch, memo.canonical, memo.simplified, memo.reshaped = state.epoch, 0, 0, False
    return memo


cdef inline Term* room_for(Analyzer* state, int count) noexcept nogil:
    """The top of the stack of terms, with space for `count` more. This may move the stack."""
    if unlikely(state.top + count > state.term_count):
        grow_terms(state, count)
    return state.terms + state.top


cdef inline int32_t latest_fact(Analyzer* state, NodeId node) noexcept nogil:
    return state.memos[node].fact if node < state.memo_count else 0


cdef inline bint is_pinned(Analyzer* state, NodeId variable, int64_t* value) noexcept nogil:
    """Whether the facts leave a variable one value."""
    cdef int32_t position = latest_fact(state, variable) if unlikely(state.pinning_facts) else 0
    if not position or state.facts[position - 1].range.modulus:
        return False
    value[0] = state.facts[position - 1].range.low
    return True


cdef inline uint32_t tick(Analyzer* state) noexcept nogil:
    state.clock += 1
    return state.clock
