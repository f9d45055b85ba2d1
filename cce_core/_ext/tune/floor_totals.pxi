# A candidate's floor: the least that it can cost, by formula. Unlike a forecast, it counts only what is sure.

cdef struct Floor:  # tuning/pruning.py has the same fields, and says what they are
    double room
    double launch
    double memory
    double vector
    double elsewhere
    double all_vector
    double all_transfers
    double busiest_share
    double moving_share

cdef cppclass Account:
    Floor floor
    Meter meter  # for its ledgers of GM traffic
    Outline* outline
    bint double_buffer
    int budget  # of cores
    vector[char] is_made  # by tensor
    bint may_reuse  # the tiles at hand are in no loop, so the passes may keep them and not make them again
    double loads  # cycles of the busiest core
    double stores
    double launched
    double cubes


cdef int ledger_of(Account* account, NodeId buffer) noexcept nogil:
    """-1 for an argument whose reuse the cost model does not follow."""
    cdef Arena* arena = account.outline.context.arena
    cdef NodeId arguments = at(arena, account.outline.kernel).buffers
    cdef int index
    for index in range(count_of(arena, arguments)):
        if item(arena, arguments, index) == buffer:
            return index if index < WORKSPACE_LEDGER else -1
    return WORKSPACE_LEDGER


cdef int size_ledgers(Account* account, const int64_t* values) except -1 nogil:
    """The workspace is left at no bytes, which can only make L2 seem to hold more."""
    cdef Arena* arena = account.outline.context.arena
    cdef NodeId arguments = at(arena, account.outline.kernel).buffers
    cdef double size
    cdef int index
    memset(account.meter.ledger_bytes, 0, sizeof(account.meter.ledger_bytes))
    account.meter.machine, account.meter.argument_bytes = account.outline.context.machine, 0
    for index in range(count_of(arena, arguments)):
        size = typical_bytes(account.outline, item(arena, arguments, index), values)
        account.meter.argument_bytes += size
        if index < WORKSPACE_LEDGER:
            account.meter.ledger_bytes[index] = size
    return 0


cdef void open_account(Account* account, const int64_t* candidate) noexcept nogil:
    memset(&account.floor, 0, sizeof(Floor))
    memset(account.meter.now.sums, 0, sizeof(account.meter.now.sums))
    account.double_buffer, account.budget = candidate[<int>DOUBLE_BUFFER] != 0, <int>candidate[<int>CORES]
    account.launched, account.cubes, account.loads, account.stores = 1, 0, 0, 0
    account.floor.busiest_share = account.floor.moving_share = 1


cdef void add_traffic(Account* account, int ledger, double size, bint loads) noexcept nogil:
    account.meter.now.sums[<int>Sum.TRAFFIC] += size
    if ledger == WORKSPACE_LEDGER or (loads and ledger >= 0):
        account.meter.now.sums[<int>Sum.REUSABLE + ledger] += size


cdef void close_account(Account* account) noexcept nogil:
    cdef const Machine* machine = account.meter.machine
    cdef double* sums = account.meter.now.sums
    cdef int index
    account.floor.elsewhere = max(account.floor.elsewhere, account.loads, account.stores)
    account.floor.launch = machine.prices.launch + account.launched * machine.prices.launch_per_core
    for index in range(<int>Sum.SUM_COUNT):  # mean sizes are fractions, but their totals are whole
        sums[index] = floor(sums[index] + 1e-3)
    if machine.has_paths and sums[<int>Sum.TRAFFIC]:
        account.floor.memory = memory_time(
            &account.meter, machine.cores if account.launched > account.cubes else 0, <int64_t>account.cubes
        )
