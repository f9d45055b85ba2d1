# A kernel's nests, analysed once and then tiled at any sizes.


cdef Context context_over(Owner owner, Kernel kernel):
    cdef Context context
    memset(&context, 0, sizeof(Context))
    context.arena, context.file = &owner.arena, <void*>kernel.file
    return context


cdef int read_clone(Graph* graph, Context* context, Arena* source, NodeId kernel) except -1 nogil:
    cdef Facts facts
    clone_arena(context.arena, source, 64)
    open_facts(&facts, context.arena)
    context.facts = &facts
    try:
        return read_graph(graph, context, kernel)
    finally:
        close_facts(&facts)


cdef NodeId tile_clone(Graph* shared, Context* context, NodeId kernel, const int64_t* sizes) except -1 nogil:
    cdef Graph graph = shared[0]
    clone_arena(context.arena, shared.arena, 256)
    graph.context, graph.arena = context, context.arena
    return tile_kernel(&graph, kernel, sizes)


cdef class Nests:
    """Takes an expanded kernel. Never changes afterwards, so threads may share it."""

    cdef Kernel kernel
    cdef Owner owner  # the kernel's arena, with the nodes that the graph added
    cdef Graph graph

    def __cinit__(self, Kernel kernel not None):
        self.kernel, self.owner = kernel, Owner.__new__(Owner)
        cdef Context context = context_over(self.owner, kernel)
        with nogil:
            guarded(read_clone, &self.graph, &context, &kernel.owner.arena, kernel.root)
        self.graph.context = NULL

    @property
    def axes(self):
        """The name of each size, in order, with its extent; None where the parameters decide."""
        cdef size_t index
        extents = {}
        for index in range(self.graph.axes.size()):
            name = self.knob_name(index)
            extents.setdefault(name, []).append(fixed_extent(&self.graph, self.graph.axes[index].loop))
        return {name: max(found) if all(found) else None for name, found in extents.items()}

    @property
    def aliases(self):
        """For each loop variable's name, the size that applies to it."""
        cdef size_t index
        names = {}
        for index in range(self.graph.loops.size()):
            if self.graph.loops[index].axis >= 0:
                name = name_of(&self.owner.arena, self.graph.loops[index].variable).decode()
                names.setdefault(name, self.knob_name(self.graph.loops[index].axis))
        return names | {name: name for name in self.axes}

    cdef str knob_name(self, size_t axis):
        return text_of(&self.owner.arena, self.graph.knobs[self.graph.axes[axis].knob]).decode()

    def tile(self, sizes):
        """`sizes` are positive, one for each of `axes`."""
        cdef Owner owner = Owner.__new__(Owner)
        cdef Context context = context_over(owner, self.kernel)
        cdef int64_t given[MAX_AXES]
        cdef NodeId root
        cdef size_t knob
        for knob in range(self.graph.knobs.size()):
            given[knob] = sizes[knob]
        with nogil:
            root = guarded(tile_clone, &self.graph, &context, self.kernel.root, &given[0])
        return publish_kernel(Kernel, owner, root, self.kernel.file)
