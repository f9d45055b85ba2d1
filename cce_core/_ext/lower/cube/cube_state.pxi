cdef enum:
    FRACTAL_ROWS = 16
    FRACTAL_BYTES = 512  # in L1, L0A and L0B
    RESULT_FRACTAL = 256  # elements, in L0C

# What came of trying to emit a nest. Unless it is DONE, nothing was emitted.
cdef enum Outcome:
    DONE
    PEEL  # the outermost loop has to stay a loop
    EVICT  # that would not help

# A buffer of L1 or L0 that some statement uses in a way that no instruction can, so that it has to live in UB.
cdef struct Eviction:
    NodeId buffer
    NodeId statement
    const char* why
    NodeId stand_in  # its replacement, once the kernel has been rewritten

# The store of 0, or of a bias, that stands beside the update in a sum of products.
cdef struct Clearing:
    NodeId store  # absent if the nest at hand has none
    NodeId guard  # under which it would run if it stood in the innermost loop; absent for always
    NodeId bias  # its value, if that is a load from the bias table
    int depth  # how many of the nest's loops are around it
    Condition sums  # whether the other loops run at all

# The windows that img2col last put in L0B. A filter's gradient sums over them, and the last fractal may not be full.
cdef struct Summed:
    NodeId buffer  # absent if there are none
    NodeId loop  # the variable of the innermost loop around them
    Size loaded
    Size existing  # from the first that was loaded to the image's last
    bint is_gradient  # whether pragma_mad_out_axis_k has followed

cdef cppclass Cube:
    vector[Eviction] evictions
    vector[NodeId] cleared_first  # buffers of L1 whose padding must be 0
    bint is_stale  # whether one was added after its allocation had been emitted
    Size exact[3]  # m, k and n, where the nest at hand has been padded to whole fractals; otherwise 0
    Clearing clearing
    Summed summed
    NodeId window  # the pragma_im2col or pragma_load3d that applies to the next nest
    size_t window_frames  # how many frames were open there
    int added_loops  # how many of the nest's loops have been split in two
    int cut_loops  # how many of them leave a rest, which is lowered as a nest of its own
    bint own_padding  # whether the kernel has called set_padding itself


cdef inline int64_t per_fractal(int dtype) noexcept nogil:
    return FRACTAL_BYTES // byte_width(dtype)


cdef inline bint in_cube(Emitter* em, NodeId buffer) noexcept nogil:
    return buffer and feeds_cube(at(em.arena, buffer).mode)


cdef inline void start_cube(Cube* cube) noexcept nogil:
    """Before each walk over the kernel. The evictions stay."""
    cube.window = cube.clearing.store = cube.summed.buffer = cube.added_loops = cube.cut_loops = cube.own_padding = 0
    cube.is_stale = False
    cube.exact[0] = cube.exact[1] = cube.exact[2] = fixed(0)


cdef inline NodeId innermost_loop(Emitter* em) noexcept nogil:
    cdef int index
    for index in range(<int>em.frames.size() - 1, -1, -1):
        if em.frames[index].op == Op.FOR:
            return em.frames[index].head
    return 0


cdef inline bint is_placeholder(Emitter* em, Cube* cube) noexcept nogil:
    return cube.window and at(em.arena, cube.window).mode == Attr.IM2COL
