# The state that instructions act on. Nothing in the checker raises: a function that meets a fault records it and
# returns False, and only the first fault is kept.

cdef enum:
    EVENT_COUNT = 8
    TYPE_OF_POINTER = -1
    FLAG_COUNT = PIPE_COUNT * PIPE_COUNT * EVENT_COUNT

cdef struct PipeAccess:  # to some bytes of one block
    int64_t serial  # among the instructions of its pipe
    uint32_t bytes
    int32_t statement
    int32_t next
    uint8_t pipe
    uint8_t writes  # 0, 1, or the kind of an atomic store
    uint16_t core  # from 1, or 0 where cores are not told apart

cdef struct Flag:
    int32_t statement  # that set it, or 0 while it is down
    int32_t last_wait  # the statement that lowered it
    int64_t lowered_by  # that wait's number among those of its pipe
    int64_t covers[PIPE_COUNT]
    int64_t waits[PIPE_COUNT]  # the setter's row of PipeOrder.waits

cdef struct PipeOrder:  # An instruction on pipe p starts after the first complete[p][q] instructions of pipe q end
    int64_t issued[PIPE_COUNT]
    int64_t complete[PIPE_COUNT][PIPE_COUNT]
    int64_t waits[PIPE_COUNT][PIPE_COUNT]  # likewise, how many of q's waits are over
    Flag flags[FLAG_COUNT]
    int32_t compared_accesses

cdef struct Registers:
    uint64_t mask[2]  # low word first
    uint64_t compared[2]
    uint64_t addresses[8][8]
    uint64_t feature_map
    uint64_t padding
    double scale
    uint64_t pad_value
    bint counts  # the mask is a count of elements
    bint mask_is_stale  # it was last set in the other mode
    int atomic  # the Op, or 0
    int atomic_type  # a DType, TYPE_OF_POINTER, or 0
    int64_t last_atomic  # the number of the last atomic store among the instructions of its pipe
    int atomic_pipe
    uint64_t matrices  # as set_nd_para packs them; 0 until it is called
    uint64_t scale_word
    bint has_scale_word
    Region* scales  # where set_fpc points, or NULL
    int64_t scales_offset
    bint follows_long_mad
    bint has_ffts_base

cdef cppclass Chip:
    const Machine* machine
    int kind  # the Core that is running: EITHER on a chip with one kind
    int precision
    int cast_precision  # never UNROUNDED
    Registers registers
    uint32_t garbage  # the seed
    vector[uint32_t] written  # scratch for the overlap rules: a byte mask for each block

    # What the addresses made by printer_cast refer to.
    Region* regions
    int region_count
    Region* wholes[SCOPE_COUNT]

    bint used_padding  # whether scalar code went past what an allocation declares
    int statement  # the node that is running
    int fault
    int faulty_statement
    int other_statement  # the earlier half of a race
    char message[400]
    int64_t next_poll  # when Python is next asked for signals, in milliseconds; 0 before the clock is first read

    # Order among pipes.
    bint checks_races
    bint pipes_in_order  # only races between cores are looked for
    int pipe
    int64_t operand_loads  # in native code, scalar loads after this one are taken to be for the next instruction
    vector[PipeOrder] orders  # one for each core that is under way
    PipeOrder* order
    vector[PipeAccess] accesses
    int32_t free_access

    # Order among cores.
    int core  # from 1
    Exchange* exchange  # or NULL, unless the launch is a mixed one
    bint watches_cores
    bint allows_shared_writes
    bint saw_shared_write
    bint saw_shared_read
