"""Where the emitter hands over a nest of the cube path: chooses among img2col, mad, transfers and eviction."""

from libc.string cimport strcmp

from cce_core._ext.cube.clearing cimport clears_first
from cce_core._ext.cube.eviction cimport evict, why_evicted
from cce_core._ext.cube.products cimport emit_product
from cce_core._ext.cube.staging cimport emit_staged
from cce_core._ext.cube.windows cimport emit_im2col, emit_load3d
from cce_core._ext.ir.arena cimport (
    USES_CUBE_SCOPE, Node, at, child, child_count, count_of, item, op_of, text_of, with_slots,
)
from cce_core._ext.ir.dtypes cimport Scope
from cce_core._ext.ir.functions cimport Fn
from cce_core._ext.ir.ops cimport Attr, Op
from cce_core._ext.lower.calls cimport expand_store
from cce_core._ext.lower.dependence cimport any_order
from cce_core._ext.lower.geometry cimport MAX_LOOPS
from cce_core._ext.lower.nests cimport gather, leaf_of
from cce_core._ext.lower.peeling cimport is_rectangular, lower_in_loops, runs
from cce_core._ext.lower.sizes cimport ALWAYS, NEVER, Condition
from cce_core._ext.lower.stream cimport begin_for, end, end_to, when
from cce_core._ext.pipeline cimport refuse


cdef NodeId without_load3d(Emitter* em, NodeId store) noexcept nogil:
    """`load3d_l1_ub(x, ...)` is x: its other arguments repeat the attribute's."""
    cdef Node node = at(em.arena, store)[0], value = at(em.arena, node.c)[0]
    if value.op != Op.CALL or value.mode != Fn.UNKNOWN or not count_of(em.arena, value.a):
        return store
    if strcmp(text_of(em.arena, value.b), b"load3d_l1_ub"):
        return store
    return with_slots(em.arena, store, node.a, node.b, item(em.arena, value.a, 0), 0)


cdef bint reads_by_strides(Emitter* em, Nest* nest, NodeId tree) noexcept nogil:
    """Whether each load from L1 or L0 is an operand of the nest, and none is part of an index."""
    cdef int index
    if not at(em.arena, tree).uses & USES_CUBE_SCOPE:
        return True
    if op_of(em.arena, tree) == Op.LOAD:
        return leaf_of(em, nest, tree) and not at(em.arena, at(em.arena, tree).b).uses & USES_CUBE_SCOPE
    for index in range(child_count(em.arena, tree)):
        if not reads_by_strides(em, nest, child(em.arena, tree, index)):
            return False
    return True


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
    if when(em, clears):
        lower_in_loops(em, nest, loops, count, cube.clearing.store)
        end(em)
    lower_in_loops(em, nest, loops, count, update)
    return True


cdef bint emit_whole(Emitter* em, Cube* cube, Nest* nest, const NodeId* loops, int count, NodeId store) except -1 nogil:
    """False, with nothing emitted, if the outermost loop has to stay a loop."""
    cdef Condition clears = NEVER
    if not gather(em, nest, loops, count, store):
        return False
    em.absorbed = -1
    if cube.window and at(em.arena, cube.window).mode == Attr.IM2COL:
        if not is_whole_window(em, cube):
            refuse(em.context, em.statement, b"pragma_im2col needs one plain nest that fills whole fractals", b"", b"")
        emit_im2col(em, cube, nest)
        return True
    if not reads_by_strides(em, nest, nest.value) or at(em.arena, at(em.arena, store).b).uses & USES_CUBE_SCOPE:
        return False
    if cube.window and is_whole_window(em, cube) and emit_load3d(em, cube, nest):
        return True
    if cube.clearing.store and not clears_first(em, cube, nest, loops, &clears):
        return False
    if emit_product(em, nest, clears):
        return True
    if cube.clearing.store:
        return emit_vector_sum(em, cube, nest, loops, count, store, clears)
    return any_order(em, nest) == ALWAYS and emit_staged(em, nest)


cdef int give_up(Emitter* em, Cube* cube, NodeId store) except -1 nogil:
    cdef Node* node = at(em.arena, store)
    cdef const char* why = b"L1 is copied in whole blocks, L0 in whole fractals, and only mad reads L0A and L0B"
    if not node.uses & USES_CUBE_SCOPE:
        refuse(em.context, em.statement, b"an index of this sum needs the vector unit: store it first", b"", b"")
    if at(em.arena, node.a).mode == Scope.L0C and at(em.arena, node.c).uses & USES_CUBE_SCOPE:
        why = b"the operands do not have the layout or the types of mad"
    evict(em, cube, store, why)
    return 0


cdef int lower_nest(Emitter* em, Cube* cube, Nest* nest, const NodeId* loops, int count, NodeId store) except -1 nogil:
    cdef size_t depth = em.frames.size()
    cdef bint done = False
    cdef Node loop
    if count <= MAX_LOOPS and is_rectangular(em, loops, count, at(em.arena, store).a):
        done = not when(em, runs(em, loops, count)) or emit_whole(em, cube, nest, loops, count, store)
    if not done and count:
        loop = at(em.arena, loops[0])[0]
        begin_for(em, loop.a, loop.b, loop.c, loop.mode)
        lower_nest(em, cube, nest, loops + 1, count - 1, store)
    elif not done:
        give_up(em, cube, store)
    end_to(em, depth)
    return 0


cdef NodeId lower_on_cube(
    Emitter* em, Cube* cube, Nest* nest, const NodeId* loops, int count, NodeId statement
) except -1 nogil:
    """Lower a store in its loops if it belongs to the cube path. If not, return it for the vector emitters."""
    cdef bint is_placeholder = cube.window and at(em.arena, cube.window).mode == Attr.IM2COL
    if cube.window:
        statement = without_load3d(em, statement)
    if not cube.evictions.empty():
        em.tally.report.reason = why_evicted(cube, at(em.arena, statement).a)
    if not (at(em.arena, statement).uses & USES_CUBE_SCOPE or cube.clearing.store or is_placeholder):
        return statement
    lower_nest(em, cube, nest, loops, count, expand_store(em, statement))
    return 0
