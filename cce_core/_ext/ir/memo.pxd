# A map from nonzero words to ids, for walks that must cost what they visit and not what the arena holds.

cdef struct Remembered:
    uint64_t key
    NodeId value

cdef cppclass Memo:
    vector[Remembered] entries
    size_t count


cdef inline void reset_memo(Memo* memo) noexcept nogil:
    memo.entries.assign(32, Remembered(0, 0))
    memo.count = 0


cdef inline Remembered* entry_for(Memo* memo, uint64_t key) noexcept nogil:
    cdef size_t mask = memo.entries.size() - 1, slot = mix_hash(0, key) & mask
    while memo.entries[slot].key and memo.entries[slot].key != key:
        slot = (slot + 1) & mask
    return &memo.entries[slot]


cdef inline NodeId recall(Memo* memo, uint64_t key) noexcept nogil:
    """What was remembered under `key`, or 0."""
    return entry_for(memo, key).value


cdef inline void remember(Memo* memo, uint64_t key, NodeId value) noexcept nogil:
    cdef vector[Remembered] old
    cdef size_t index
    cdef Remembered* entry = entry_for(memo, key)
    memo.count += not entry.key
    entry[0] = Remembered(key, value)
    if 2 * memo.count > memo.entries.size():
        old.swap(memo.entries)
        memo.entries.assign(4 * old.size(), Remembered(0, 0))
        for index in range(old.size()):
            if old[index].key:
                entry_for(memo, old[index].key)[0] = old[index]
