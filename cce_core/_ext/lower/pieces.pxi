# Walks the pieces into which a Cut divides a shape:
#     pieces = begin_pieces(em, shape, operands, count, cut)
#     while next_piece(em, &pieces): ...copy the shape and operands, then take_piece on the copies...
cdef struct Pieces:
    int axis
    size_t depth
    Parts parts


cdef inline Pieces begin_pieces(Emitter* em, Shape* shape, Operand* operands, int count, Cut cut) noexcept nogil:
    cdef Pieces pieces = Pieces(cut.axis, em.frames.size(), split(fixed(1), 1))
    cdef int axis
    if cut.axis >= 0:
        for axis in range(shape.rank - 1, cut.axis, -1):
            pin(em, shape, operands, count, axis)
        pieces.parts = split(shape.extent[cut.axis], cut.chunk)
    return pieces


cdef inline bint next_piece(Emitter* em, Pieces* pieces) noexcept nogil:
    if next_part(em, &pieces.parts):
        return True
    end_to(em, pieces.depth)
    return False


cdef inline void take_piece(Emitter* em, Pieces* pieces, Shape* shape, Operand* operands, int count) noexcept nogil:
    if pieces.axis >= 0:
        narrow(em, shape, operands, count, pieces.axis, pieces.parts.start, pieces.parts.length)


cdef inline Pieces cut_step(Emitter* em, Step* step, Cut cut) noexcept nogil:
    return begin_pieces(em, &step.shape, step.operands, step.count, cut)


cdef inline bint next_step(Emitter* em, Pieces* pieces, Step* whole, Step* piece) noexcept nogil:
    if not next_piece(em, pieces):
        return False
    assign_step(piece, whole)
    take_piece(em, pieces, &piece.shape, piece.operands, piece.count)
    return True
