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
        T& emplace_back()
        void pop_back()
        void push_back(const T&)
        void reserve(size_t)
        void resize(size_t)
        void resize(size_t, const T&)
        void swap(vector[T]&)

# Cython's `=` on vectors moves in a temporary copy, and so throws away whatever storage was reserved.
cdef extern from * nogil:
    """
    #include <vector>
    template <class T> void copy_into(std::vector<T>& target, const std::vector<T>& source) { target = source; }
    template <class T> void extend_with(std::vector<T>& target, const T* items, size_t count) {
      target.insert(target.end(), items, items + count);
    }
    """
    void copy_into[T](vector[T]& target, vector[T]& source)
    void extend_with(...)

cdef extern from "cce_core/_ext/borrowed.h" nogil:
    T* borrow[T]()
    void give_back[T](T* used, bint is_kept)
    cdef cppclass Borrowed[T]:
        T* take()
        void keep_if(bint is_small)

cdef enum:
    SMALL_ARENA = 1 << 14  # nodes; working memory that served a larger one is not kept
