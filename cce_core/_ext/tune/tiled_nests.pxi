# A kernel's nests, analysed once and then tiled by any schedule.

ctypedef int (*Job)(Outline* outline, void* argument) except -1 nogil

cdef struct Reading:
    size_t first
    size_t end
    int progress

cdef cppclass Tiles:
    vector[int64_t] sizes
    int parts
    uint64_t whole_rows
    NodeId result


cdef int run_with_facts(Job job, Outline* outline, void* argument) except -1 nogil:
    cdef Facts facts
    open_facts(&facts, outline.context.arena)
    outline.context.facts = &facts
    try:
        return job(outline, argument)
    finally:
        close_facts(&facts)


cdef int copy_outline(Outline* copy, Context* context, Outline* outline, Arena* source) except -1 nogil:
    copy[0] = outline[0]
    copy.context = context
    clone_arena(context.arena, source, 256)
    return 0


cdef int resizing(Outline* outline, void* argument) except -1 nogil:
    (<Tiles*>argument).sizes.resize(outline.knobs.size())
    return 0


cdef class Draft(Owner):
    """An outline with an arena of its own, to which one thread may add."""

    cdef Kernel kernel
    cdef Context context
    cdef Outline outline

    cdef int begin(self, Kernel kernel, Outline* outline, Arena* source) except -1:
        self.kernel = kernel
        self.context.arena, self.context.file = &self.arena, <void*>kernel.file
        with nogil:
            guarded(copy_outline, &self.outline, &self.context, outline, source)
        return 0

    cdef int run(self, Job job, void* argument) except -1:
        with nogil:
            guarded(run_with_facts, job, &self.outline, argument)
        return 0

    cdef int read_sizes(self, Tiles* tiles, sizes, int parts, uint64_t whole_rows) except -1:
        cdef size_t knob
        self.run(resizing, tiles)
        tiles.parts, tiles.whole_rows = parts, whole_rows
        for knob in range(tiles.sizes.size()):
            tiles.sizes[knob] = sizes[knob]
        return 0


cdef int listing(Outline* outline, void* _) except -1 nogil:
    return read_outline(outline)


cdef int reading(Outline* outline, void* argument) except -1 nogil:
    cdef Reading* span = <Reading*>argument
    return read_phase(outline, span.first, span.end, &span.progress)


cdef int sharing(Outline* outline, void* is_possible) except -1 nogil:
    (<bint*>is_possible)[0] = can_be_cut(outline, at(outline.context.arena, outline.kernel).body)
    (<bint*>is_possible)[0] &= can_be_cut(outline, block_between(outline, 0, outline.statements.size()))
    (<bint*>is_possible)[0] &= move_to_workspaces(outline)
    return 0


cdef int keeping(Outline* outline, void* argument) except -1 nogil:
    keep_as_written(outline, (<Reading*>argument).first)
    return 0


cdef int tiling(Outline* outline, void* argument) except -1 nogil:
    cdef Tiles* tiles = <Tiles*>argument
    cdef Knobs knobs = Knobs(tiles.sizes.data(), tiles.parts, tiles.whole_rows)
    tiles.result = tile_kernel(outline, &knobs)
    return 0


cdef class Nests(Draft):
    """Takes an expanded kernel. Never changes afterwards, so threads may share it.

    `refusals` has an error for each statement that stays as it was written, or one if the whole kernel must.
    """

    cdef readonly list refusals

    def __cinit__(self, Kernel kernel not None, bint unrolls=False):
        cdef Outline empty
        cdef bint is_possible = False
        empty.kernel, empty.unrolls, self.refusals = kernel.root, unrolls, []
        self.begin(kernel, &empty, &kernel.owner.arena)
        self.run(listing, NULL)
        cdef Reading span = Reading(0, self.outline.statements.size(), 0)
        try:
            self.run(reading, &span)
        except LoweringError as refusal:
            self.run(sharing, &is_possible)
            if is_possible and self.outline.statements.size() <= MAX_VALUES:
                self.read_in_phases()
            if not self.is_tiled:
                self.refusals = [refusal.with_traceback(None)]

    cdef int read_in_phases(self) except -1:
        """Each takes as many statements as can be tiled together."""
        cdef Reading span = Reading(0, self.outline.statements.size(), 0)
        while span.first < self.outline.statements.size():
            check_stop()
            try:
                self.run(reading, &span)
            except LoweringError as refusal:
                if span.end > span.first + 1:
                    span.end = max(min(span.first + span.progress, span.end - 1), span.first + 1)
                    continue
                self.refusals.append(refusal.with_traceback(None))
                self.run(keeping, &span)
            span = Reading(span.end, self.outline.statements.size(), 0)
        return 0

    @property
    def is_tiled(self):
        """Whether any of it is."""
        cdef size_t index
        return any([not self.outline.phases[index].written for index in range(self.outline.phases.size())])

    cdef str text(self, NodeId string):
        return text_of(&self.arena, string).decode()

    @property
    def phases(self):
        """For each, the name and extent of every axis; None where the parameters decide, or it stays as written."""
        cdef Dataflow* flow
        cdef size_t index
        cdef int axis
        found = []
        for index in range(self.outline.phases.size()):
            flow = &self.outline.phases[index].flow
            axes = []
            for axis in range(<int>flow.axes.size()):
                axes.append(
                    (self.text(at(&self.arena, flow.axes[axis].variable).name), constant_extent(flow, axis) or None)
                )
            found.append(None if self.outline.phases[index].written else axes)
        return found

    @property
    def axes(self):
        """The name of each size, in order, with its extent; None where the parameters decide."""
        extents = {}
        for name, extent in [axis for axes in self.phases for axis in axes or ()]:
            extents.setdefault(name, []).append(extent)
        return {name: max(found) if all(found) else None for name, found in extents.items()}

    @property
    def aliases(self):
        """For each loop variable's name, the size that applies to it."""
        cdef size_t index
        names = {}
        for index in range(self.outline.aliases.size()):
            names.setdefault(
                self.text(self.outline.aliases[index].name), self.text(self.outline.aliases[index].axis_name)
            )
        return names | {name: name for name in self.axes}

    @property
    def takes_parts(self):
        """Whether a reduction can be cut into parts."""
        cdef size_t index
        return any([
            not self.outline.phases[index].written and axis_to_part(&self.outline.phases[index].flow) >= 0
            for index in range(self.outline.phases.size())
        ])

    cdef Draft draft(self):
        cdef Draft copy = Draft.__new__(Draft)
        copy.begin(self.kernel, &self.outline, &self.arena)
        return copy

    def tile(self, sizes, int parts, uint64_t whole_rows):
        """`sizes` are positive, one for each of `axes`. There must be no refusals."""
        cdef Draft draft = self.draft()
        cdef Tiles tiles
        draft.read_sizes(&tiles, sizes, parts, whole_rows)
        draft.run(tiling, &tiles)
        return publish_kernel(Kernel, draft, tiles.result, self.kernel.file)
