from libc.stdint cimport int64_t

from cce_core._ext.ir.arena cimport Arena, NodeId
from cce_core._ext.ir.containers cimport vector
from cce_core._ext.tune.graph cimport MAX_AXES, AxisSet, Graph

cdef struct Window:  # the tile at hand along one axis
    int64_t size  # the most that `extent` can be
    NodeId origin
    NodeId extent
    NodeId counter  # runs within the tile

cdef struct TileLoop:
    NodeId variable  # the constant 0 if there is one tile
    NodeId count
    size_t first_item
    bint leaves_tail

cdef cppclass Stage:
    Graph* graph
    Arena* arena
    AxisSet split  # the axes with more than one tile
    bint rows_join  # whether tiles are left dense
    int64_t sizes[MAX_AXES]
    Window windows[MAX_AXES]
    vector[NodeId] homes  # by value: the UB buffer that holds its tile now, if any
    vector[NodeId] items  # the statements of every open block
    int nests

cdef void open_windows(Stage* stage, const int64_t* sizes) noexcept nogil
cdef TileLoop begin_tiles(Stage* stage, int axis, bint with_tail) noexcept nogil
cdef void begin_tail(Stage* stage, int axis) noexcept nogil
cdef void begin_last(Stage* stage, int axis) noexcept nogil
cdef void end_last(Stage* stage, int axis, size_t first_item, int line) noexcept nogil
cdef void end_tiles(Stage* stage, TileLoop tiles, int line) noexcept nogil
cdef NodeId allocate_tile(Stage* stage, int which) except -1 nogil
cdef void load_tile(Stage* stage, int which, NodeId home) noexcept nogil
cdef void store_tile(Stage* stage, int which) noexcept nogil
cdef void start_reduction(Stage* stage, int which, int initial, NodeId home) noexcept nogil
cdef void compute_tile(Stage* stage, int which, NodeId home) noexcept nogil
