# What `compile` asks of the scheduler: the schedules with the best forecasts, and the kernels that they give.

cdef cppclass Request:
    Setting setting
    vector[int64_t] values
    double argument_bytes
    bint thorough
    size_t phase
    vector[Candidate] candidates
    vector[Choice] choices
    NodeId result


cdef int preparing(Outline* outline, void* argument) except -1 nogil:
    cdef Request* request = <Request*>argument
    request.values.resize(count_of(outline.context.arena, at(outline.context.arena, outline.kernel).parameters))
    request.choices.resize(outline.phases.size())
    request.setting.values = request.values.data()
    return 0


cdef int weighing(Outline* outline, void* argument) except -1 nogil:
    (<Request*>argument).argument_bytes = bytes_of_arguments(outline, (<Request*>argument).setting.values)
    return 0


cdef int proposing(Outline* outline, void* argument) except -1 nogil:
    cdef Request* request = <Request*>argument
    request.candidates.clear()
    return propose(outline, &outline.phases[request.phase], &request.setting, 1, request.thorough, &request.candidates)


cdef int versioning(Outline* outline, void* argument) except -1 nogil:
    cdef Request* request = <Request*>argument
    return add_small_version(outline, &outline.phases[request.phase], &request.setting, &request.choices[request.phase])


cdef int writing(Outline* outline, void* argument) except -1 nogil:
    cdef Request* request = <Request*>argument
    request.result = write_kernel(outline, request.choices.data(), &request.setting)
    return 0


cdef int spilling(Outline* outline, void* argument) except -1 nogil:
    cdef Request* request = <Request*>argument
    request.result = spilled_kernel(outline, request.setting.ub_bytes // SPILL_SHARE)
    return 0


cdef tuple schedule_record(const Schedule* schedule, size_t axes):
    return tuple([schedule.sizes[axis] for axis in range(axes)]), schedule.parts, schedule.whole_rows


cdef int read_schedule(Schedule* schedule, record) except -1:
    cdef int axis
    sizes, schedule.parts, schedule.whole_rows = record
    for axis in range(len(sizes)):
        schedule.sizes[axis] = sizes[axis]
    return 0


cdef class Proposer:
    """A schedule is a tuple of its sizes, its parts, and a bit for each argument with whole rows."""

    cdef Nests nests
    cdef MachineData machine
    cdef Draft scratch
    cdef Request request

    def __cinit__(self, Nests nests not None, MachineData machine not None, values):
        cdef size_t index
        self.nests, self.machine = nests, machine
        self.scratch = self.draft()
        self.scratch.run(preparing, &self.request)
        for index in range(self.request.values.size()):
            self.request.values[index] = values[index]

    @property
    def argument_bytes(self):
        self.scratch.run(weighing, &self.request)
        return self.request.argument_bytes

    cdef Draft draft(self):
        cdef Draft draft = self.nests.draft()
        draft.context.machine = &self.machine.machine
        return draft

    cdef void assume(self, size_t phase, bint double_buffer, int64_t ub_bytes) noexcept:
        self.request.phase, self.request.setting.double_buffer, self.request.setting.ub_bytes = (
            phase, double_buffer, ub_bytes
        )

    def propose(self, size_t phase, bint double_buffer, int64_t ub_bytes, bint thorough):
        """The best schedules first, each with the forecast of its cycles, of their floor, and of its bytes of UB.

        Also whether the search was thorough, as it is unasked unless it finds one that is good enough.
        """
        cdef Candidate* candidate
        cdef size_t index, axes = self.nests.outline.phases[phase].flow.axes.size()
        self.assume(phase, double_buffer, ub_bytes)
        self.request.thorough = thorough
        self.scratch.run(proposing, &self.request)
        found = []
        for index in range(self.request.candidates.size()):
            candidate = &self.request.candidates[index]
            figures = candidate.forecast.cycles, candidate.forecast.floor, candidate.ub_bytes
            found.append((schedule_record(&candidate.schedule, axes), *figures))
        return found, thorough or not is_good_enough(&self.request.candidates)

    def small_version(self, size_t phase, usual, bint double_buffer, int64_t ub_bytes):
        """An extent of the first dynamic axis, and a schedule that is much better below it; or None."""
        cdef Choice* choice = &self.request.choices[phase]
        self.assume(phase, double_buffer, ub_bytes)
        read_schedule(&choice.usual, usual)
        self.scratch.run(versioning, &self.request)
        if choice.threshold:
            return choice.threshold, schedule_record(&choice.small, self.nests.outline.phases[phase].flow.axes.size())

    def write(self, schedules, small_versions, bint double_buffer):
        """Both have an entry for each phase, which may be None."""
        cdef Draft draft = self.draft()
        cdef Choice* choice
        cdef size_t phase
        self.assume(0, double_buffer, self.machine.machine.capacity[<int>Scope.UB])
        for phase in range(self.request.choices.size()):
            choice = &self.request.choices[phase]
            choice.threshold = small_versions[phase][0] if small_versions[phase] else 0
            if schedules[phase]:
                read_schedule(&choice.usual, schedules[phase])
            if choice.threshold:
                read_schedule(&choice.small, small_versions[phase][1])
        draft.run(writing, &self.request)
        return publish_kernel(Kernel, draft, self.request.result, self.nests.kernel.file)

    def as_written(self, int64_t ub_bytes):
        """The kernel untiled, with the temporaries that could fill a quarter of so many bytes in GM."""
        cdef Draft draft = self.draft()
        self.assume(0, False, ub_bytes)
        draft.run(spilling, &self.request)
        return publish_kernel(Kernel, draft, self.request.result, self.nests.kernel.file)
