# snprintf is many times slower, and slower still once a library such as NumPy's has registered a format with it.
cdef extern from "<charconv>" namespace "std" nogil:
    ctypedef struct to_chars_result:
        char* ptr

    to_chars_result to_chars(char* first, char* last, ...)
