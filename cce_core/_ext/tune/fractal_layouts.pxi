# The buffers of a product, and where an element lies in each.

cdef struct Range:
    NodeId start
    NodeId end

cdef cppclass CubeWriter:
    Stage stage
    Product* product
    NodeId part  # of K
    NodeId staged[2]  # each factor's buffer in L1
    int dtype
    int64_t block  # elements


cdef inline NodeId folded(Stage* stage, int op, NodeId a, NodeId b) except -1 nogil:
    return simplify_exactly(stage.flow.context.facts, make_binary(stage.arena, op, a, b))


cdef inline NodeId counter_named(Arena* arena, const char* name) noexcept nogil:
    return fresh_var(arena, make_string(arena, name, strlen(name)), DType.INT32)


cdef inline void repeat(Stage* stage, size_t first, NodeId counter, NodeId extent) noexcept nogil:
    wrap_in_loop(stage, first, counter, number(stage.arena, 0), extent, LoopKind.SERIAL)


cdef NodeId allocate_in(
    Stage* stage, int scope, int tensor, const char* suffix, int dtype, int64_t elements
) noexcept nogil:
    cdef Arena* arena = stage.arena
    cdef NodeId size = number(arena, elements), shape = make_list(arena, &size, 1)
    cdef NodeId buffer = fresh_buffer(
        arena, suffixed(arena, stage.flow.tensors[tensor].symbol, suffix), dtype, scope, shape
    )
    stage.items.push_back(make_statement(arena, Op.ALLOCATE, stage.line, buffer, shape, 0, 0))
    return buffer


cdef NodeId digits(Arena* arena, NodeId counter, int64_t unit, int64_t high_stride, int64_t low_stride) noexcept nogil:
    cdef NodeId high = make_binary(arena, Op.FLOORDIV, counter, number(arena, unit))
    cdef NodeId low = make_binary(arena, Op.FLOORMOD, counter, number(arena, unit))
    return plus(arena, times(arena, high, number(arena, high_stride)), times(arena, low, number(arena, low_stride)))


cdef NodeId l1_index(CubeWriter* writer, Factor* factor, NodeId x, NodeId k) noexcept nogil:
    """Columns one block wide. A transposed float32 lies in squares of two fractals."""
    cdef Arena* arena = writer.stage.arena
    cdef int64_t block = writer.block
    if not factor.by_k:
        return plus(arena, digits(arena, k, block, factor.edge * block, 1), times(arena, x, number(arena, block)))
    if writer.dtype == DType.FLOAT32:
        return plus(
            arena, digits(arena, k, FRACTAL_EDGE, FRACTAL_EDGE * factor.edge, block),
            digits(arena, x, block, FRACTAL_EDGE * block, 1)
        )
    return plus(arena, digits(arena, x, block, writer.product.depth * block, 1), times(arena, k, number(arena, block)))


cdef NodeId l0_index(CubeWriter* writer, int side, NodeId x, NodeId k) noexcept nogil:
    cdef Arena* arena = writer.stage.arena
    cdef int64_t block = writer.block
    if side:
        return plus(
            arena, digits(arena, k, block, writer.product.factors[1].edge * block, 1),
            times(arena, x, number(arena, block))
        )
    return plus(
        arena, digits(arena, x, FRACTAL_EDGE, FRACTAL_EDGE * writer.product.step, block),
        digits(arena, k, block, FRACTAL_EDGE * block, 1)
    )


cdef inline NodeId l0c_index(CubeWriter* writer, NodeId i, NodeId j) noexcept nogil:
    cdef Arena* arena = writer.stage.arena
    return plus(
        arena, digits(arena, j, FRACTAL_EDGE, FRACTAL_EDGE * writer.product.factors[0].edge, 1),
        times(arena, i, number(arena, FRACTAL_EDGE))
    )
