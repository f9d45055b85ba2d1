# Repeats what a statement did to the meter, when it comes again with the same inputs and the same lags between clocks.
#
# Time only enters by maxima and sums, so moving all clocks moves the outcome as much. Nor does it matter by how much a
# clock is behind all the pipes that the statement uses.

cdef enum:
    MOST_RECALLED_CLOCKS = 64


cdef inline uint64_t mix_both(uint64_t key, uint64_t first, uint64_t second) noexcept nogil:
    """One at a time, since two small numbers that enter together can cancel."""
    return mix_hash(mix_hash(key, first), second)


cdef uint64_t state_key(Run* run, uint64_t key) noexcept nogil:
    """With what else prices depend on."""
    cdef Registers* registers = &run.chip.registers
    cdef size_t index
    key = mix_both(key, run.chip.kind, registers.matrices)
    if run.meter.has_counts:
        key = mix_both(key, registers.counts, registers.mask[0])
    for index in range(run.regions.size() if run.meter.buffers_move else 0):
        key = mix_hash(key + 1, run.regions[index].address)
    return key


cdef uint64_t lag_key(uint64_t key, uint64_t used, const Reading* reading, int64_t* base) noexcept nogil:
    """`base` becomes the time of the earliest pipe in use."""
    cdef int clock
    base[0] = INT64_MAX if used & ((1 << PIPE_COUNT) - 1) else 0
    for clock in range(PIPE_COUNT):
        if used >> clock & 1:
            base[0] = min(base[0], reading.clocks[clock])
            used |= 1ULL << landing_clock(clock) if clock >= Pipe.MTE2 else 0
    used |= 1ULL << Pipe.S if used else 0
    for clock in range(reading.clock_count):
        if used >> clock & 1 and reading.clocks[clock] > base[0]:
            key = mix_both(key, clock, reading.clocks[clock] - base[0])
    return mix_hash(key, 2)


cdef bint replay(Run* run, uint64_t key) noexcept nogil:
    cdef Reading* now = &run.meter.now
    cdef int64_t base = 0, place = look_up(&run.history, key)
    cdef int index
    if place < 0:
        return False
    cdef const Effect* effect = &run.history.effects[place]
    place = look_up(&run.history, lag_key(key, effect.clocks, now, &base))
    if place < 0:
        return False
    cdef const int64_t* words = &run.history.words[place]  # a count, then pairs of a clock and its time after `base`
    for index in range(words[0]):
        now.clocks[words[1 + 2 * index]] = base + words[2 + 2 * index]
    for index in range(UNIT_COUNT):
        now.cycles[index] += effect.cycles[index]
        check_cycles(&run.chip, now.cycles[index])
    for index in range(<int>Sum.SUM_COUNT):
        now.sums[index] += effect.sums[index]
    for index in range(PIPE_COUNT):
        now.pipes[index] += effect.pipes[index]
    check_cycles(&run.chip, now.clocks[<int>Pipe.S])
    run.meter.used_clocks |= effect.clocks
    if run.meter.has_counts:
        run.chip.registers.mask[0], run.chip.registers.counts = effect.mask, effect.counts
    run.chip.registers.matrices = effect.matrices
    return True


cdef void keep_effect(Run* run, uint64_t key, const Reading* before) noexcept nogil:
    cdef const Reading* now = &run.meter.now
    cdef Registers* registers = &run.chip.registers
    cdef Effect effect
    cdef int index
    for index in range(UNIT_COUNT):
        effect.cycles[index] = now.cycles[index] - before.cycles[index]
    for index in range(<int>Sum.SUM_COUNT):
        effect.sums[index] = now.sums[index] - before.sums[index]
    for index in range(PIPE_COUNT):
        effect.pipes[index] = now.pipes[index] - before.pipes[index]
    effect.clocks, effect.matrices = run.meter.used_clocks, registers.matrices
    effect.mask, effect.counts = registers.mask[0], registers.counts
    keep(&run.history, key, run.history.effects.size())
    run.history.effects.push_back(effect)


cdef void record_run(Run* run, uint64_t key, const Reading* before) noexcept nogil:
    """The statement has just been metered, with the meter's `used_clocks` cleared first."""
    cdef History* history = &run.history
    cdef const Reading* now = &run.meter.now
    cdef int64_t base = 0, place = history.words.size()
    cdef int clock
    if look_up(history, key) < 0:
        keep_effect(run, key, before)
    keep(history, lag_key(key, run.meter.used_clocks, before, &base), place)
    history.words.push_back(0)
    for clock in range(now.clock_count):
        if now.clocks[clock] != (before.clocks[clock] if clock < before.clock_count else 0):
            history.words[place] += 1
            history.words.push_back(clock)
            history.words.push_back(now.clocks[clock] - base)
