cdef class Nests:
    cdef Kernel kernel
    cdef Owner owner  # the kernel's arena, with the nodes that the graph added
    cdef Graph graph

    cdef str knob_name(self, size_t axis)
