# What a vector instruction loses to the banks of UB.
#
# An operand is taken to start where its buffer does. Offsets change from one iteration to the next, and a price that
# followed them would leave no two iterations alike.

cdef struct BankWalk:  # how one operand goes through the bank groups
    int64_t address  # or -1 before planning
    uint32_t groups  # a bit for each that its first repeat touches
    int turn  # by how many groups each repeat moves on
    int passes  # the most blocks of one repeat in any group


cdef inline uint32_t rotated(uint32_t groups, int by) noexcept nogil:
    groups <<= by % BANK_GROUPS
    return (groups | groups >> BANK_GROUPS) & ((1 << BANK_GROUPS) - 1)


cdef BankWalk bank_walk(const OperandRow* row, const Operand* operands, int position) noexcept nogil:
    cdef int stride = (operands[row.inner].value.i if row.inner >= 0 else 1) & (BANK_GROUPS - 1)
    cdef BankWalk walk = BankWalk(-1, 0xFF, operands[row.outer].value.i & (BANK_GROUPS - 1), 1)
    cdef int block
    if stride != 1:
        walk.groups = 0
        for block in range(8):
            walk.groups |= 1 << (block * stride % BANK_GROUPS)
        if operands[row.inner].value.i:  # one block eight times is read once
            walk.passes = max((stride & -stride or BANK_GROUPS) // 2, 1)
    if operands[position].kind == OperandKind.ADDRESS and operands[position].region.address >= 0:
        walk.address = operands[position].region.address
        walk.groups = rotated(walk.groups, walk.address // 32 % BANK_GROUPS)
    return walk


cdef int count_meetings(const BankWalk* first, const BankWalk* second) noexcept nogil:
    """In how many of BANK_GROUPS repeats two sources want the same group. Unplaced ones are given the worst."""
    cdef int repeat, meetings = 0, drift = (second.turn - first.turn) & (BANK_GROUPS - 1)
    if first.address < 0 or second.address < 0:
        return BANK_GROUPS
    if not drift:
        return BANK_GROUPS if first.groups & second.groups else 0
    for repeat in range(BANK_GROUPS):
        meetings += first.groups & rotated(second.groups, repeat * drift) != 0
    return meetings


cdef int64_t bank_cycles(const Meter* meter, int fn, const Operand* operands, int64_t repeats) noexcept nogil:
    """The least time in which the banks can serve these repeats."""
    cdef BankWalk walk, written = BankWalk(-1, 0, 0, 1)
    cdef BankWalk sources[2]
    cdef const OperandRow* row
    cdef int position, count = 0, passes = 1, conflicts = 0
    for position in range(min(<int>row_of(fn).required, 3)):
        row = operand_row(fn, position)
        if row.layout != Layout.LANES:
            continue
        walk = bank_walk(row, operands, position)
        passes = max(passes, walk.passes)
        if row.writes:
            written = walk
            continue
        sources[count] = walk
        count += 1
        if walk.address >= 0 and written.address >= 0 and write_meets_read(written.address, walk.address):
            conflicts = BANK_GROUPS
    if count == 2 and not meter.places_well:
        conflicts = max(conflicts, count_meetings(&sources[0], &sources[1]))
    return repeats + (repeats * (passes - 1) + repeats * conflicts // BANK_GROUPS) * meter.machine.prices.bank_conflict
