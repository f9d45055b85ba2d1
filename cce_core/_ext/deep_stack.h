// Runs a function that recurses with large frames on a stack of its own. Only the pages that it touches take memory.
#pragma once

#include "guard.h"

constexpr uintptr_t DEEP_STACK = 128 << 20;

template <class Result, class... Parameters, class... Arguments>
int on_deep_stack(Result (*function)(Parameters...), Arguments... arguments) {
    void* pages = mmap(nullptr, DEEP_STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) return raise_no_memory(), -1;
    int result = -1;
    auto work = [&] { result = guarded(function, arguments...); };
    run_on_stack(pages, DEEP_STACK, work);
    munmap(pages, DEEP_STACK);
    return result;
}
