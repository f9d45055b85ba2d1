// Working memory that a thread keeps from one call to the next. Whoever borrows it empties it first.
#pragma once

#include <memory>

template <class Memory>
std::unique_ptr<Memory>& shelf() {
    static thread_local std::unique_ptr<Memory> kept;
    return kept;
}

template <class Memory>
Memory* borrow() {
    return shelf<Memory>() ? shelf<Memory>().release() : new Memory();
}

template <class Memory>
void give_back(Memory* used, bool is_kept) {
    is_kept ? shelf<Memory>().reset(used) : delete used;
}

// The same, for the length of a scope.
template <class Memory>
class Borrowed {
    Memory* held = nullptr;
    bool is_kept = false;

  public:
    Borrowed() = default;
    Borrowed(const Borrowed&) = delete;
    Memory* take() { return held = borrow<Memory>(); }
    // Unless this is called, the memory is freed: after a failure, or when it has grown large.
    void keep_if(bool is_small) { is_kept = is_small; }
    ~Borrowed() { give_back(held, is_kept); }
};
