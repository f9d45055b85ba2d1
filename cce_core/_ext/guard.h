// Runs a function on a stack that is large enough, and turns a failed allocation into MemoryError.
#pragma once

#include <Python.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>

#include <cstdint>
#include <new>
#include <type_traits>

constexpr uintptr_t NEEDED_STACK = 6 << 20;  // for a kernel that is nested to the limit
constexpr uintptr_t SPARE_STACK = 16 << 20;
constexpr uintptr_t CLEAR_BELOW_MAIN_STACK = 64 << 20;  // Linux maps nothing else so near its top

struct ThreadStack {
    uintptr_t lowest = 0;
    uintptr_t shortfall = 0;  // the part of the stack, from `lowest` up, in which too little is left
    void* spare = nullptr;
    ThreadStack() {
        size_t size = 0;
        pthread_attr_t attributes;
        if (!find_main_stack(&size) && pthread_getattr_np(pthread_self(), &attributes) == 0) {
            pthread_attr_getstack(&attributes, reinterpret_cast<void**>(&lowest), &size);
            pthread_attr_destroy(&attributes);
        }
        shortfall = size < NEEDED_STACK ? size : NEEDED_STACK;
    }
    // For the main thread, the C library would parse /proc/self/maps, which takes milliseconds in a large process.
    bool find_main_stack(size_t* size) {
        rlimit limit;
        uintptr_t top = getauxval(AT_EXECFN), here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
        if (getrlimit(RLIMIT_STACK, &limit) || limit.rlim_cur > CLEAR_BELOW_MAIN_STACK) return false;
        if (top - here >= limit.rlim_cur) return false;
        lowest = top - limit.rlim_cur, *size = limit.rlim_cur;
        return true;
    }
    ~ThreadStack() {
        if (spare) munmap(spare, SPARE_STACK);
    }
};

inline ThreadStack& thread_stack() {
    static thread_local ThreadStack stack;
    return stack;
}

inline void raise_no_memory() {
    PyGILState_STATE state = PyGILState_Ensure();
    PyErr_NoMemory();
    PyGILState_Release(state);
}

template <class Work>
void run_on_stack(void* pages, uintptr_t size, Work& work) {
    static thread_local Work* waiting;
    ucontext_t caller, callee;
    getcontext(&callee);
    callee.uc_stack.ss_sp = pages;
    callee.uc_stack.ss_size = size;
    callee.uc_link = &caller;
    waiting = &work;
    makecontext(&callee, +[] { (*waiting)(); }, 0);
    swapcontext(&caller, &callee);
}

template <class Work>
[[gnu::noinline]] void on_spare_stack(ThreadStack& stack, Work& work) {
    if (!stack.spare) {
        void* pages = mmap(nullptr, SPARE_STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (pages == MAP_FAILED) return raise_no_memory();
        stack.spare = pages;
    }
    run_on_stack(stack.spare, SPARE_STACK, work);
}

template <class Result, class Call>
Result run_guarded(Result failure, Call call) {
    Result result = failure;
    auto work = [&] {
        try {
            result = call();
        } catch (const std::bad_alloc&) {
            raise_no_memory();
        }
    };
    ThreadStack& stack = thread_stack();
    // A nested call that is on the spare stack already lies outside the thread's own, so it does not switch again.
    uintptr_t here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
    if (here - stack.lowest < stack.shortfall) on_spare_stack(stack, work);
    else work();
    return result;
}

template <class Result, class... Parameters, class... Arguments>
int guarded(Result (*function)(Parameters...), Arguments... arguments) {
    return run_guarded(-1, [&]() -> int {
        if constexpr (std::is_void_v<Result>) return function(static_cast<Parameters>(arguments)...), 0;
        else return function(static_cast<Parameters>(arguments)...);
    });
}

template <class Result, class... Parameters, class... Arguments>
PyObject* guarded_object(Result* (*function)(Parameters...), Arguments... arguments) {
    return run_guarded<PyObject*>(nullptr, [&] { return (PyObject*)function(static_cast<Parameters>(arguments)...); });
}
