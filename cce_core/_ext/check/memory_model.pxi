# How long GM and L2 take to serve all the cores. Addresses are not followed, so reuse is judged by sizes alone.


cdef inline bint fits_l2(const Meter* meter) noexcept nogil:
    return meter.argument_bytes <= meter.machine.paths.l2_bytes


cdef inline bint stays_in_l2(const Meter* meter, int ledger) noexcept nogil:
    if ledger == WORKSPACE_LEDGER:
        return meter.ledger_bytes[ledger] <= meter.machine.paths.l2_bytes
    return fits_l2(meter)


cdef double missed_bytes(const Meter* meter) noexcept nogil:
    """L2 starts cold. If not everything fits, the buffers that are read again share it, and hit in proportion."""
    cdef double extra, again = 0, wanted = 0, traffic = meter.now.sums[<int>Sum.TRAFFIC]
    cdef int ledger
    if fits_l2(meter):
        return min(traffic, meter.argument_bytes)
    for ledger in range(LEDGERS):
        extra = meter.now.sums[<int>Sum.REUSABLE + ledger] - meter.ledger_bytes[ledger]
        if extra > 0:
            again, wanted = again + extra, wanted + meter.ledger_bytes[ledger]
    return traffic - again * min(meter.machine.paths.l2_bytes / max(wanted, 1.0), 1.0)


cdef int64_t memory_time(const Meter* meter, int64_t cores, int64_t cubes) noexcept nogil:
    """`cores` and `cubes` are those that worked.

    A cube's transfers are priced as hits, so what its misses add is counted here: a core draws on GM more slowly than
    on L2, and the issue of a transfer that misses is not hidden.
    """
    cdef const Paths* paths = &meter.machine.paths
    cdef double missed = missed_bytes(meter), traffic = meter.now.sums[<int>Sum.TRAFFIC]
    cdef double rate = paths.gm_bytes_per_cycle, time = (traffic - missed) / paths.l2_bytes_per_cycle
    if cubes:
        rate = min(rate, cubes * meter.machine.prices.dma_bytes_per_cycle + cores * paths.store_bytes_per_cycle)
        time += meter.now.sums[<int>Sum.CUBE_LOADS] / cubes * paths.l1_issue * missed / traffic
    return <int64_t>min(time + missed / rate, <double>(INT64_MAX >> 4))
