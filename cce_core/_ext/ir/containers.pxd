# libcpp's declaration wraps every push_back in a handler that needs the GIL. This one leaves that to entry points.
cdef extern from "<vector>" namespace "std" nogil:
    cdef cppclass vector[T]:
        vector()
        T& operator[](size_t)
        T& back()
        T* data()
        size_t size()
        size_t capacity()
        bint empty()
        void assign(size_t, const T&)
        void clear()
        void pop_back()
        void push_back(const T&)
        void reserve(size_t)
        void resize(size_t)
        void resize(size_t, const T&)
        void swap(vector[T]&)
