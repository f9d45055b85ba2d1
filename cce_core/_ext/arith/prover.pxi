# Bounds a sum by eliminating its atoms one at a time, as Fourier and Motzkin did, in a search of fixed size.
#
# Each step adds a multiple of something that is known to be zero, or to be no more than zero.

cdef enum:
    PROOF_STEPS = 48
    RANGE_STEPS = 10  # a search for the best bound has no goal at which to stop early
    PROOF_DEPTH = 7
    MAX_GOAL_TERMS = 16

cdef struct Goal:  # bound `total` from below; reaching `enough` ends the search
    Sum total
    int64_t enough
    int depth

cdef struct Site:  # a term of a goal, product*coefficient, where product is atom*cofactor
    NodeId product
    NodeId atom
    NodeId cofactor
    int64_t coefficient
    int direction  # 1 if the term grows with the atom, -1 if it shrinks, 0 if that is not known


cdef int64_t after_adding(Analyzer* state, Goal goal, Site site, Sum change, int64_t weight) noexcept nogil:
    """The bound once the site is cancelled by a multiple of `change`, in which the atom has `weight`."""
    cdef int64_t shared = gcd(weight, site.coefficient), scale = quick_quotient(magnitude(weight), shared)
    if site.cofactor:
        change = multiply(state, change, one_term(state, change.dtype, site.cofactor, 1))
    goal.total = combine(state, goal.total, scale, change, -sign_of(weight) * cut_quotient(site.coefficient, shared))
    if goal.enough != INT64_MAX:
        goal.enough = multiply_bounds(goal.enough - 1, scale) + 1
    goal.depth -= 1
    cdef int64_t bound = lowest(state, goal)
    return bound if bound == INT64_MIN else -floor_by(-bound, scale)


cdef int64_t after_replacing(Analyzer* state, Goal goal, Site site, Sum value, int64_t times) noexcept nogil:
    """The bound with `value` in place of atom*times."""
    cdef Sum change = combine(state, one_term(state, value.dtype, site.atom, times), 1, value, -1)
    return after_adding(state, goal, site, change, times)


cdef int64_t through_facts(Analyzer* state, Goal goal, Site site, bint exact) noexcept nogil:
    cdef int64_t best = INT64_MIN
    cdef int position = latest_fact(state, site.atom)
    cdef Fact fact
    while position and best < goal.enough:
        fact = state.facts[position - 1]
        if fact.slack and fact.exact == exact and (exact or site.direction == sign_of(fact.weight)):
            best = max(best, after_adding(state, goal, site, sum_of(state, fact.slack, False), fact.weight))
        position = fact.previous
    return best


cdef int64_t through_range(Analyzer* state, Goal goal, Site site) noexcept nogil:
    """With one factor at the end of its range, the rest of a product may cancel against another term."""
    cdef Range known = range_of(state, site.atom)
    cdef int64_t end = known.low if site.direction > 0 else known.high
    if is_infinite(end) or not end or not coefficient_of(state, goal.total, site.cofactor):
        return INT64_MIN
    return after_replacing(state, goal, site, open_sum(state, goal.total.dtype, end), 1)


cdef int64_t through_choice(Analyzer* state, Goal goal, Site site, NodeId a, NodeId b, bint either) noexcept nogil:
    """The atom is `a` or `b`. With `either`, each of them alone gives a bound."""
    cdef int64_t first = after_replacing(state, goal, site, sum_of(state, a, False), 1), second
    if first >= goal.enough if either else first == INT64_MIN or first < goal.enough < INT64_MAX:
        return first if either else INT64_MIN
    second = after_replacing(state, goal, site, sum_of(state, b, False), 1)
    return max(first, second) if either else min(first, second)


cdef int64_t through_quotient(Analyzer* state, Goal goal, Site site, Node node) noexcept nogil:
    """quotient*divisor is the dividend less the remainder."""
    cdef bint constant = op_of(state.arena, node.right) == Op.INT
    cdef int64_t times = int_value(state.arena, node.right) if constant else 1
    cdef NodeId others = 0 if constant else without_factors(state.arena, site.cofactor, node.right)
    if others < 0 or times == 0 or times == INT64_MIN:
        if site.direction < 0 and range_of(state, node.left).low >= 0 and range_of(state, node.right).low >= 0:
            return after_replacing(state, goal, site, sum_of(state, node.left, False), 1)
        return INT64_MIN
    cdef Sum rest = one_term(state, node.dtype, make_binary(state.arena, partner_of(node.op), node.left, node.right), 1)
    if not constant:
        site.atom = without_factors(state.arena, site.product, others)
        site.cofactor = others
        if site.atom <= 0:
            return INT64_MIN
    return after_replacing(state, goal, site, combine(state, sum_of(state, node.left, False), 1, rest, -1), times)


cdef int64_t through_remainder(Analyzer* state, Goal goal, Site site, Node node) noexcept nogil:
    """A remainder is below a positive divisor, and no more than a dividend that is not negative."""
    cdef int64_t best = INT64_MIN
    if site.direction >= 0 or range_of(state, node.right).low < 0:
        return best
    if op_of(state.arena, node.right) != Op.INT:
        best = after_replacing(state, goal, site, shifted(sum_of(state, node.right, False), -1), 1)
    if best < goal.enough and goal.total.count > 1 and range_of(state, node.left).low >= 0:
        best = max(best, after_replacing(state, goal, site, sum_of(state, node.left, False), 1))
    return best


cdef int64_t through_structure(Analyzer* state, Goal goal, Site site) noexcept nogil:
    cdef Node node = at(state.arena, site.atom)[0]
    if node.op == Op.VAR:
        return through_facts(state, goal, site, True)
    if node.op == Op.MIN or node.op == Op.MAX:
        return through_choice(
            state, goal, site, node.left, node.right, site.direction == (1 if node.op == Op.MAX else -1)
        )
    if node.op == Op.SELECT:
        return through_choice(state, goal, site, node.then, node.otherwise, False)
    if is_quotient(node.op):
        return through_quotient(state, goal, site, node)
    return through_remainder(state, goal, site, node) if is_remainder(node.op) else INT64_MIN


cdef Site site_of(Analyzer* state, Term term, NodeId factor) noexcept nogil:
    cdef Site site = Site(term.atom, factor, without_factors(state.arena, term.atom, factor), term.coefficient, 0)
    cdef Range others = range_of(state, site.cofactor) if site.cofactor > 0 else between(1, 1)
    site.direction = sign_of(term.coefficient) * (1 if others.low >= 0 else -1 if others.high <= 0 else 0)
    return site


cdef inline bint has_slack(Analyzer* state, NodeId atom) noexcept nogil:
    cdef int position = latest_fact(state, atom)
    while position and not state.facts[position - 1].slack:
        position = state.facts[position - 1].previous
    return position != 0


cdef bint worth_searching(Analyzer* state, Sum total, int sign) noexcept nogil:
    """Whether some atom can be eliminated, and no variable that stands alone leaves total*sign unbounded below."""
    cdef uint32_t inside = 0
    cdef const Range* known
    cdef Term term
    cdef int index
    if not total.valid or total.count > MAX_GOAL_TERMS:
        return False
    for index in range(total.count - 1, -1, -1):
        term = term_at(state, total, index)
        if state.relations and has_slack(state, term.atom):
            return True
        if op_of(state.arena, term.atom) != Op.VAR:
            if state.relations:
                return True
            inside |= at(state.arena, term.atom).uses
        elif not state.relations and not at(state.arena, term.atom).uses & inside:
            if not inside:
                return False
            known = range_at(state, term.atom)
            if is_infinite(known.low if term.coefficient * sign > 0 else known.high):
                return False
    return inside != 0


cdef int64_t lowest(Analyzer* state, Goal goal) noexcept nogil:
    cdef int64_t best = bounds_of_sum(state, goal.total).low
    state.proof_steps -= 1
    if best >= goal.enough or not goal.depth or not worth_searching(state, goal.total, 1):
        return best
    return eliminate(state, goal, best)


cdef int64_t eliminate(Analyzer* state, Goal goal, int64_t best) noexcept nogil:
    """Improve on `best` by way of each atom in turn."""
    cdef int index, link
    cdef Factors factors
    cdef Term term
    cdef Site site
    for index in range(goal.total.count - 1, -1, -1):
        term = term_at(state, goal.total, index)
        factors = factors_of(state.arena, term.atom)
        if factors.count > 1 and best < goal.enough and state.proof_steps > 0:
            best = max(best, through_facts(state, goal, site_of(state, term, term.atom), False))
        for link in range(factors.count):
            if best >= goal.enough or state.proof_steps <= 0:
                return best
            if op_of(state.arena, term.atom) == Op.VAR and not has_slack(state, term.atom):
                continue
            site = site_of(state, term, factors.atoms[link])
            if site.cofactor < 0:
                continue
            best = max(best, through_facts(state, goal, site, False))
            if best < goal.enough:
                best = max(best, through_structure(state, goal, site))
            if best < goal.enough and site.cofactor and site.direction and goal.total.count > 1:
                best = max(best, through_range(state, goal, site))
    return best


cdef int64_t search(Analyzer* state, Sum total, int sign, int64_t enough) noexcept nogil:
    """A lower bound of total*sign, beyond what the ranges of its atoms give."""
    cdef int top = state.top
    state.proof_steps = RANGE_STEPS if enough == INT64_MAX else PROOF_STEPS
    cdef int64_t bound = eliminate(state, Goal(scaled(state, total, sign), enough, PROOF_DEPTH), INT64_MIN)
    state.top = top
    return bound


cdef inline bint is_open_to_search(Analyzer* state, Sum total) noexcept nogil:
    """Variables come first. If there is nothing else, only a relation can say more than their ranges do."""
    return total.count and (state.relations or op_of(state.arena, last_atom(state, total)) != Op.VAR)


cdef int searched_side(Analyzer* state, Sum total, int64_t least, int64_t most) noexcept nogil:
    """As `side_of`, by search. With `most` at INT64_MIN, only the first side is tried."""
    cdef bint above = worth_searching(state, total, 1), below = most != INT64_MIN and worth_searching(state, total, -1)
    cdef int seen = sightings(state, total, least, most) if above or below else 0
    if above and not seen & SEEN_BELOW and search(state, total, 1, least) >= least:
        return 1
    return -1 if below and not seen & SEEN_ABOVE and search(state, total, -1, -most) >= -most else 0


cdef bint never_negative(Analyzer* state, Sum total) noexcept nogil:
    cdef Interval known = bounds_of_sum(state, total)
    if known.low >= 0 or known.high < 0:
        return known.low >= 0
    return is_open_to_search(state, total) and searched_side(state, total, 0, INT64_MIN) > 0


cdef int side_of(Analyzer* state, Sum total, int64_t least, int64_t most) noexcept nogil:
    """1 if the sum is proved to be at least `least`, -1 if to be at most `most`, else 0."""
    cdef Interval known = bounds_of_sum(state, total)
    if known.low >= least or known.high <= most:
        return 1 if known.low >= least else -1
    return searched_side(state, total, least, most) if is_open_to_search(state, total) else 0


cdef inline int64_t best_bound(Analyzer* state, Sum total, int sign) noexcept nogil:
    return search(state, total, sign, INT64_MAX) if worth_searching(state, total, sign) else INT64_MIN


cdef Range tight_range(Analyzer* state, Sum total) noexcept nogil:
    cdef int64_t high = multiply_bounds(best_bound(state, total, -1), -1)
    return intersect(range_of_sum(state, total), between(best_bound(state, total, 1), high))
