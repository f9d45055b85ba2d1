# Containers throw when memory runs out. Each entry point calls its work through this, so that the process survives.
cdef extern from * nogil:
    """
    #include <new>
    #include <type_traits>
    template <class Function, class... Arguments> int guarded(Function function, Arguments... arguments) {
        try {
            if constexpr (std::is_void_v<decltype(function(arguments...))>) return function(arguments...), 0;
            else return function(arguments...);
        } catch (const std::bad_alloc&) {
            PyGILState_STATE state = PyGILState_Ensure();
            PyErr_NoMemory();
            PyGILState_Release(state);
            return -1;
        }
    }
    """
    # Takes a function and its arguments, and gives its result or raises MemoryError. `finally` blocks inside are
    # skipped, so half-updated facts are abandoned and never used again.
    int guarded(...) except -1
