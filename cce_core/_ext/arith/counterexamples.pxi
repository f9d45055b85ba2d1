# Evaluates a sum at a few points within the facts. Most proofs fail, and a point that shows it is far cheaper to find.
#
# The points are evaluated side by side, in floats, which are exact on small integers. A wrong value here could only
# cost a proof, never give one.

cdef extern from * nogil:
    """
    struct Samples {
        typedef float Half __attribute__((vector_size(16)));
        typedef int32_t Whole __attribute__((vector_size(16)));
        Half front, back;
    };
    #define ON_SAMPLES(name, value) \\
        static inline Samples name(Samples p, Samples q) { \\
            auto half = [](Samples::Half a, Samples::Half b) -> Samples::Half { return value; }; \\
            return {half(p.front, q.front), half(p.back, q.back)}; \\
        }
    ON_SAMPLES(operator+, a + b)
    ON_SAMPLES(operator-, a - b)
    ON_SAMPLES(operator*, a * b)
    ON_SAMPLES(lesser_samples, a < b ? a : b)
    ON_SAMPLES(greater_samples, a > b ? a : b)
    ON_SAMPLES(is_below, a < b ? 1.0f : 0.0f)
    ON_SAMPLES(is_level, a == b ? 1.0f : 0.0f)
    ON_SAMPLES(divided_samples, __builtin_convertvector(__builtin_convertvector(a / b, Samples::Whole), Samples::Half))
    static inline Samples everywhere(float x) { return {Samples::Half{x, x, x, x}, Samples::Half{x, x, x, x}}; }
    static inline bool is_anywhere(Samples truths) {
        Samples::Half sum = truths.front + truths.back;
        return (sum[0] + sum[1]) + (sum[2] + sum[3]) > 0;
    }
    // A row for each variable, clamped to its range. The first two points are the corners of small ranges.
    static const Samples POINTS[] = {
        {{-149, 211, 1, 97}, {-31, 2, 44, -5}},  {{-83, 157, 61, -47}, {3, -7, 2, 90}},
        {{-127, 101, -19, 6}, {73, 1, -2, 35}},  {{-59, 251, 37, 2}, {-3, 53, -64, 1}},
        {{-173, 67, 2, -11}, {120, 29, 5, -41}}, {{-101, 131, -71, 48}, {1, 83, 3, -1}},
        {{-37, 191, 14, -89}, {57, -23, 1, 4}},
    };
    static const Samples INNER_POINTS = {{0, 0, 0, 1}, {1, 1, 1, 1}};
    """
    cdef cppclass Samples:
        Samples operator+(Samples)
        Samples operator-(Samples)
        Samples operator*(Samples)
    Samples lesser_samples(Samples a, Samples b)
    Samples greater_samples(Samples a, Samples b)
    Samples is_below(Samples a, Samples b)  # 1 or 0
    Samples is_level(Samples a, Samples b)
    Samples divided_samples(Samples a, Samples b)  # towards zero
    Samples everywhere(float value)
    bint is_anywhere(Samples truths)
    const Samples POINTS[7]
    const Samples INNER_POINTS  # 1 for those that wrap around a small range, where clamping would give only its ends

cdef enum:
    LARGEST_SAMPLE = 1 << 22
    NARROW_RANGE = 64
    MAX_SAMPLED_FACTS = 24

cdef cppclass Sampling:
    Analyzer* state
    Samples largest  # the greatest square met at each point; a point that passes the limit counts for nothing


cdef inline void watch(Sampling* sampling, Samples value) noexcept nogil:
    sampling.largest = greater_samples(value * value, sampling.largest)


cdef inline Samples leaf_samples(Sampling* sampling, NodeId tree) noexcept nogil:
    cdef const Range* known = range_at(sampling.state, tree)
    cdef Samples point = POINTS[<uint32_t>tree // 2 % 7], low = everywhere(known.low), count
    cdef Samples value = greater_samples(lesser_samples(point, everywhere(known.high)), low)
    if known.modulus > 1:
        sampling.largest = everywhere(INT64_MAX)
    if 1 < <uint64_t>known.high - <uint64_t>known.low < NARROW_RANGE:
        point, count = point + everywhere(LARGEST_SAMPLE // 16), everywhere(known.high - known.low + 1)
        value = value + INNER_POINTS * (low + point - divided_samples(point, count) * count - value)
    return value


cdef inline void exclude(Sampling* sampling, Samples truths) noexcept nogil:
    watch(sampling, truths * everywhere(2 * LARGEST_SAMPLE))


cdef inline Samples divided(Sampling* sampling, int op, Samples a, Samples b) noexcept nogil:
    cdef Samples zero = everywhere(0), by_zero = is_level(b, zero)
    exclude(sampling, by_zero)
    b = b + by_zero
    cdef Samples times = divided_samples(a, b)
    if not truncates(op):
        times = times - is_below((a - times * b) * b, zero)
    return times if is_quotient(op) else a - times * b


cdef Samples samples_of(Sampling* sampling, NodeId tree) noexcept nogil:
    """For a small tree."""
    cdef Node* node = at(sampling.state.arena, tree)
    cdef Samples a, b
    cdef int op = node.op
    if op == Op.INT:
        return everywhere(int_value(sampling.state.arena, tree))
    if op == Op.VAR:
        return leaf_samples(sampling, tree)
    if not Op.ADD <= op <= Op.MAX:
        sampling.largest = everywhere(INT64_MAX)
        return sampling.largest
    a = samples_of(sampling, node.left)
    b = samples_of(sampling, node.right)
    watch(sampling, a)
    watch(sampling, b)
    if op <= Op.MUL:
        return a + b if op == Op.ADD else a - b if op == Op.SUB else a * b
    if op >= Op.MIN:
        return lesser_samples(a, b) if op == Op.MIN else greater_samples(a, b)
    return divided(sampling, op, a, b)


cdef void exclude_by_fact(Sampling* sampling, const Fact* fact) noexcept nogil:
    """By what it says of a tree. An inequality has passed all that it says on to other facts."""
    cdef Node* node = at(sampling.state.arena, fact.subject)
    cdef Samples value, step
    if node.info > SMALL_TREE:
        sampling.largest = everywhere(INT64_MAX)
    elif node.op == Op.EQ or node.op == Op.NE:
        value = is_level(samples_of(sampling, node.left), samples_of(sampling, node.right))
        exclude(sampling, everywhere(1) - value if (node.op == Op.EQ) == fact.range.low else value)
    elif not is_comparison(node.op):
        value = samples_of(sampling, fact.subject)
        exclude(sampling, is_below(value, everywhere(fact.range.low)) + is_below(everywhere(fact.range.high), value))
        if fact.range.modulus > 1:
            step = divided(sampling, Op.MOD, value - everywhere(fact.range.remainder), everywhere(fact.range.modulus))
            exclude(sampling, everywhere(1) - is_level(step, everywhere(0)))


cdef void exclude_by_facts(Sampling* sampling) noexcept nogil:
    """Leave the points that meet the facts about trees and the relations. The bounds of variables they meet already."""
    cdef Analyzer* state = sampling.state
    cdef const Fact* fact
    cdef NodeId previous = 0  # a relation is a fact about each of its atoms in turn
    cdef size_t index
    for index in range(state.facts.size()):
        fact = &state.facts[index]
        if fact.kind == ABOUT_TREE:
            exclude_by_fact(sampling, fact)
        if fact.slack and (fact.exact or tree_size(state.arena, fact.slack) > SMALL_TREE):
            sampling.largest = everywhere(INT64_MAX)
            return
        if fact.slack and fact.slack != previous:
            previous = fact.slack
            exclude(sampling, is_below(samples_of(sampling, previous), everywhere(0)))


cdef enum Sighting:
    SEEN_BELOW = 1
    SEEN_ABOVE = 2


cdef int sightings(Analyzer* state, Sum total, int64_t least, int64_t most) noexcept nogil:
    """Whether a signed sum is below `least` at some point, and whether above `most`."""
    if not is_signed(total.dtype):
        return 0
    cdef Samples value = everywhere(total.constant), part
    cdef const Term* terms = terms_of(state, total)
    cdef Sampling sampling
    cdef int index
    sampling.state, sampling.largest = state, value * value
    if state.tree_facts or state.relations:
        if state.facts.size() > MAX_SAMPLED_FACTS:
            return 0
        exclude_by_facts(&sampling)
    for index in range(total.count):
        if tree_size(state.arena, terms[index].atom) > SMALL_TREE:
            return 0
        part = samples_of(&sampling, terms[index].atom) * everywhere(terms[index].coefficient)
        value = value + part
        watch(&sampling, part)
        watch(&sampling, value)
    part = is_below(sampling.largest, everywhere(LARGEST_SAMPLE) * everywhere(LARGEST_SAMPLE))
    return (
        is_anywhere(part * is_below(value, everywhere(least))) * SEEN_BELOW
        | is_anywhere(part * is_below(everywhere(most), value)) * SEEN_ABOVE
    )
