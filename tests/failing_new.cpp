// Preloaded by test_out_of_memory.py: makes one chosen allocation of compiled code fail.
#include <atomic>
#include <cstdlib>
#include <new>

static std::atomic<long> countdown{-1};

// Lets `count` allocations succeed and fails the next. Returns how many of the last count were left.
extern "C" long fail_after(long count) { return countdown.exchange(count); }

void* operator new(std::size_t size) {
    void* memory = countdown-- == 0 ? nullptr : std::malloc(size ? size : 1);
    if (!memory) throw std::bad_alloc();
    return memory;
}
