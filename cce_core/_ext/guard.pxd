# Containers throw when memory runs out. Each entry point calls its work through this, so that the process survives.
cdef extern from * nogil:
    """
    #include <new>
    #include <type_traits>
    template <class Result, class... Parameters, class... Arguments>
    int guarded(Result (*function)(Parameters...), Arguments... arguments) {
        try {
            if constexpr (std::is_void_v<Result>) return function(static_cast<Parameters>(arguments)...), 0;
            else return function(static_cast<Parameters>(arguments)...);
        } catch (const std::bad_alloc&) {
            PyGILState_STATE state = PyGILState_Ensure();
            PyErr_NoMemory();
            PyGILState_Release(state);
            return -1;
        }
    }
    template <class Result, class... Parameters, class... Arguments>
    PyObject* guarded_object(Result* (*function)(Parameters...), Arguments... arguments) {
        try {
            return (PyObject*)function(static_cast<Parameters>(arguments)...);
        } catch (const std::bad_alloc&) {
            return PyErr_NoMemory();
        }
    }
    """
    # Each takes a function and its arguments, with objects cast to void*, and gives its result or raises MemoryError.
    # `finally` blocks inside are skipped and references are not released, so the caller should own what is large.
    # For the same reason the function must not release the GIL, except around a guarded call of its own.
    int guarded(...) except -1
    object guarded_object(...)
