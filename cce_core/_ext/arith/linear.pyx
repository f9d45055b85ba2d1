"""Reads the coefficients of some variables off a canonical sum."""

from libc.stdint cimport int64_t

from cce_core._ext.arith.integers cimport fits
from cce_core._ext.arith.layout cimport plain_tree_of, tree_of
from cce_core._ext.arith.lessons cimport digest
from cce_core._ext.arith.simplifier cimport simplified_sum, simplify_fully
from cce_core._ext.arith.state cimport SMALL_TREE, Term, is_pinned, room_for
from cce_core._ext.arith.sums cimport (
    Factors, Sum, add_term, closed, factors_of, open_sum, sum_of, term_at, without_factors,
)
from cce_core._ext.arith.walks cimport mentions_any
from cce_core._ext.ir.arena cimport at, dtype_of, make_int, op_of, tree_size
from cce_core._ext.ir.dtypes cimport is_integer
from cce_core._ext.ir.ops cimport Op


cdef inline int position_of(NodeId atom, const NodeId* variables, int count) noexcept nogil:
    cdef int index = 0
    while index < count and variables[index] != atom:
        index += 1
    return index


cdef int owner_of(State* state, NodeId atom, const NodeId* variables, int count) noexcept nogil:
    """Which variable an atom is linear in: `count` if it has none of them, -1 if it is not linear."""
    if op_of(state.arena, atom) == Op.VAR:
        return position_of(atom, variables, count)
    cdef Factors factors = factors_of(state.arena, atom)
    cdef int link, position, owner = count
    for link in range(factors.count):
        position = position_of(factors.atoms[link], variables, count)
        if position < count and owner == count:
            owner = position
        elif mentions_any(state, factors.atoms[link], variables, count):
            return -1
    return owner


cdef bint is_plain(State* state, NodeId atom) noexcept nogil:
    """Whether it is a product of variables, none of them known to be constant."""
    cdef Factors factors = factors_of(state.arena, atom)
    cdef int64_t value = 0
    cdef int link
    for link in range(factors.count):
        if op_of(state.arena, factors.atoms[link]) != Op.VAR or is_pinned(state, factors.atoms[link], &value):
            return False
    return True


cdef NodeId finished(State* state, Sum part) noexcept nogil:
    """The simplified tree of a coefficient or the base. Most are constants or sums of plain variables."""
    cdef NodeId tree
    cdef int index
    if not part.count and part.valid and fits(part.dtype, part.constant):
        return make_int(state.arena, part.dtype, part.constant)
    digest(state)
    for index in range(part.count):
        if not is_plain(state, term_at(state, part, index).atom):
            tree = plain_tree_of(state, part)
            return simplify_fully(state, tree) if tree else 0
    return tree_of(state, part)


cdef bint read_off(State* state, Sum total, const NodeId* variables, int count, NodeId* out) noexcept nogil:
    cdef Sum part, owners = open_sum(state, total.dtype, 0)
    cdef int index, position, owner
    cdef Term term
    if not total.valid:
        return False
    # A parallel run of terms holds, for each term, its atom without the variable and that variable's position.
    for index in range(total.count):
        term = term_at(state, total, index)
        owner = owner_of(state, term.atom, variables, count)
        if 0 <= owner < count:
            term.atom = without_factors(state.arena, term.atom, variables[owner])
        if owner < 0 or term.atom < 0:
            return False
        room_for(state, 1)[0] = Term(term.atom, owner)
        state.top += 1
    for position in range(count + 1):
        part = open_sum(state, total.dtype, total.constant if position == count else 0)
        for index in range(total.count):
            term = term_at(state, owners, index)
            if term.coefficient == position:
                add_term(state, &part, term.atom, term_at(state, total, index).coefficient)
        out[position] = finished(state, closed(state, part))
        if not out[position]:
            return False
    return True


cdef bint linear_form(State* state, NodeId tree, const NodeId* variables, int count, NodeId* out) noexcept nogil:
    """Tries the tree as written, and simplifies it only if a variable is hidden in some atom."""
    if not is_integer(dtype_of(state.arena, tree)) or at(state.arena, tree).lanes != 1:
        return False
    if read_off(state, sum_of(state, tree, False), variables, count, out):
        return True
    digest(state)
    if tree_size(state.arena, tree) > SMALL_TREE:
        tree = simplify_fully(state, tree)
    return read_off(state, simplified_sum(state, tree, False), variables, count, out)
