// Working memory that a thread keeps from one call to the next. Whoever borrows it empties it first.
#pragma once

#include <memory>

template <class Memory>
class Borrowed {
    std::unique_ptr<Memory> held;
    bool is_kept = false;

    static std::unique_ptr<Memory>& shelf() {
        static thread_local std::unique_ptr<Memory> kept;
        return kept;
    }

  public:
    Memory* take() {
        held = std::move(shelf());
        if (!held) held.reset(new Memory());
        return held.get();
    }
    // Unless this is called, the memory is freed: after a failure, or when it has grown large.
    void keep_if(bool is_small) { is_kept = is_small; }
    ~Borrowed() {
        if (is_kept) shelf() = std::move(held);
    }
};
