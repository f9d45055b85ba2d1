# Tiles, builds and prices one candidate after another, without the GIL.

# A candidate's figures are a row of doubles.
cdef enum:
    REASON  # a position in `reasons`
    UB_BYTES
    MASK_RATE
    CYCLES
    LATENCY
    CORES_USED

# So are the counts of a tiling that is only lowered: cycles of all cores, that no way of building it can save.
cdef enum:
    VECTOR_COUNT
    SCALAR_COUNT
    LOAD_COUNT
    STORE_COUNT
    TOTAL_COUNT

cdef struct Lowering:
    NodeId source
    NodeId result
    double mask_rate


cdef double share_of_lanes(vector[Report]* reports) noexcept nogil:
    cdef double used = 0, issued = 0
    cdef size_t index
    for index in range(reports.size()):
        used += reports[0][index].lanes_used
        issued += reports[0][index].lanes_issued
    return used / issued if issued > 0 else NAN


cdef NodeId lower_once(Context* context, NodeId kernel) except -1 nogil:
    return (<Sweeper>context.owner).lower(context, kernel)


cdef int try_candidate(void* sweeper, const int64_t* candidate, const int64_t* previous, double* row) except -1 nogil:
    (<Sweeper>sweeper).prepare(candidate, previous)
    return (<Sweeper>sweeper).price(candidate, row)


cdef int count_candidate(void* sweeper, const int64_t* candidate, const int64_t* _, double* row) except -1 nogil:
    return (<Sweeper>sweeper).count(candidate, row)


ctypedef int (*Trial)(void* sweeper, const int64_t* candidate, const int64_t* previous, double* row) except -1 nogil


cdef class Sweeper(Owner):
    """Working memory for one thread. Without `nests`, the kernel is built as it is."""

    cdef Kernel kernel
    cdef MachineData machine
    cdef Owner source
    cdef bint tiles
    cdef bint on_cubes
    cdef Outline outline
    cdef uint64_t whole_rows
    cdef vector[PassFunction] passes
    cdef vector[Report] reports
    cdef vector[NodeId] variables, constants
    cdef BuildState build_state
    cdef Run run
    cdef Context context
    cdef NodeId tiled
    cdef Lowering lowerings[2]  # of the tiled kernel: the first try and the frugal one
    cdef double mask_rate
    cdef NodeId built  # 0 if the last build failed
    cdef int build_fault
    cdef int overflows[SCOPE_COUNT]  # by scope: the reason for not fitting it
    cdef readonly dict reasons  # each text, with its position

    def __cinit__(
        self, Kernel kernel not None, Nests nests, uint64_t whole_rows, passes, MachineData machine not None,
        bint on_cubes,
    ):
        cdef int scope
        self.kernel, self.machine, self.tiles = kernel, machine, nests is not None
        self.source, self.reasons = nests if self.tiles else kernel.owner, {"": 0}
        collect_functions(passes, &self.passes)
        self.context = context_for(kernel, self, machine, None)
        self.context.reports = &self.reports
        self.whole_rows, self.on_cubes = whole_rows, on_cubes
        if self.tiles:
            guarded(copy_outline, &self.outline, &self.context, &nests.outline, &nests.arena)
        for scope in range(<int>Scope.UB, <int>Scope.REG + 1):
            name = scope_name(scope).decode().removeprefix("local.")
            self.overflows[scope] = self.number(f"does not fit the {machine.machine.capacity[scope]} bytes of {name}")

    cdef int number(self, str reason) except -1:
        return self.reasons.setdefault(reason, len(self.reasons))

    cdef int reason_for(self, const char* before, const char* text) except -1 with gil:
        return self.number(before.decode() + text.decode(errors="replace"))

    cdef NodeId lower(self, Context* context, NodeId kernel) except -1 nogil:
        """Stands in for build's passes. Double buffering comes after them, so both settings can use one result."""
        cdef Lowering* last = &self.lowerings[context.frugal]
        cdef NodeId result = kernel
        cdef size_t index
        if not last.source or not same_tree(&self.arena, last.source, &self.arena, kernel):
            self.reports.clear()
            for index in range(self.passes.size()):
                result = self.passes[index](context, result)
            last[0] = Lowering(kernel, result, share_of_lanes(&self.reports))
        self.mask_rate = last.mask_rate
        return last.result

    cdef int tile(self, const int64_t* candidate) except -1 nogil:
        cdef Knobs knobs = knobs_in(candidate, self.whole_rows)
        clone_arena(&self.arena, &self.source.arena, 0)
        memset(self.lowerings, 0, sizeof(self.lowerings))
        if self.on_cubes:
            self.tiled = tile_for_cubes(
                &self.outline, &knobs, values_in(&self.outline, candidate), <int>candidate[<int>CORES]
            )
        else:
            self.tiled = tile_kernel(&self.outline, &knobs) if self.tiles else self.kernel.root
        return 0

    cdef int build(self, int cores, bint double_buffer) except -1 nogil:
        cdef PassFunction lowering = lower_once
        cdef Options options = Options(&lowering, not self.passes.empty(), cores, double_buffer)
        cdef Facts facts
        self.context.facts, self.mask_rate = &facts, NAN
        open_facts(&facts, &self.arena)
        try:
            self.built = build_kernel(&self.context, &self.build_state, self.tiled, &options)
        finally:
            close_facts(&facts)
        self.build_fault = self.overflows[self.build_state.usage.exceeded]
        return 0

    cdef int prepare(self, const int64_t* candidate, const int64_t* previous) except -1 nogil:
        """Do again what differs from the previous candidate, if there is one."""
        cdef size_t compared = 2 + self.outline.knobs.size()
        if self.on_cubes:  # the parameters guide the order of the blocks, and the work around the products
            compared += count_of(&self.source.arena, at(&self.source.arena, self.kernel.root).parameters)
        if not previous or memcmp(previous + <int>CORES, candidate + <int>CORES, compared * sizeof(int64_t)):
            self.tile(candidate)
        elif previous[<int>DOUBLE_BUFFER] == candidate[<int>DOUBLE_BUFFER]:
            return 0
        return self.build(<int>candidate[<int>CORES], candidate[<int>DOUBLE_BUFFER] != 0)

    cdef NodeId value_of(self, Facts* facts, NodeId tree) except -1 nogil:
        return simplify_exactly(
            facts, substitute(facts, tree, self.variables.data(), self.constants.data(), self.variables.size())
        )

    cdef int check_shapes(self, Facts* facts) except -1 nogil:
        """The reason, if the parameters give an argument a negative size."""
        cdef Arena* arena = facts.arena
        cdef NodeId argument, extent, arguments = at(arena, self.built).buffers
        cdef int index, axis
        for index in range(count_of(arena, arguments)):
            argument = item(arena, arguments, index)
            for axis in range(count_of(arena, at(arena, argument).shape)):
                extent = self.value_of(facts, item(arena, at(arena, argument).shape, axis))
                if op_of(arena, extent) == Op.INT and int_value(arena, extent) < 0:
                    return self.reason_for(b"the parameters give a negative size to ", name_of(arena, argument))
        return 0

    cdef int64_t bytes_at_launch(self, Facts* facts) except -1 nogil:
        """Buffers that the parameters size are stacked by lets at the kernel's start."""
        cdef Arena* arena = facts.arena
        cdef NodeId value, body = at(arena, self.built).body
        cdef int64_t top = 0
        cdef Node node
        cdef int index
        for index in range(count_of(arena, body)):
            node = at(arena, item(arena, body, index))[0]
            value = self.value_of(facts, node.definition) if node.op == Op.LET else 0
            if op_of(arena, value) == Op.INT:
                self.variables.push_back(node.variable)
                self.constants.push_back(value)
                if node.variable == self.build_state.usage.top[<int>Scope.UB]:
                    top = max(int_value(arena, value), <int64_t>0)
        return top

    cdef int bind(self, const Value* values, double* figures) except -1 nogil:
        """Work out what the parameters decide before the kernel runs."""
        cdef Arena* arena = &self.arena
        cdef NodeId parameter, parameters = at(arena, self.built).parameters
        cdef Facts facts
        cdef int index
        self.variables.clear()
        self.constants.clear()
        for index in range(count_of(arena, parameters)):
            parameter = item(arena, parameters, index)
            if is_integer(dtype_of(arena, parameter)):
                self.variables.push_back(parameter)
                self.constants.push_back(make_int(arena, dtype_of(arena, parameter), values[index].i))
        open_facts(&facts, arena)
        try:
            figures[<int>REASON] = self.check_shapes(&facts)
            if self.build_state.usage.bytes[<int>Scope.UB] == KNOWN_AT_LAUNCH:
                figures[<int>UB_BYTES] = self.bytes_at_launch(&facts)
        finally:
            close_facts(&facts)
        return 0

    cdef int run_fault(self) except -1 nogil:
        cdef Node* statement = at(&self.arena, self.run.chip.faulty_statement)
        if statement.op == Op.ASSERT or statement.op == Op.ASSUME:
            return self.reason_for(b"the parameters break a condition: ", text_of(&self.arena, statement.message))
        return self.reason_for(b"", self.run.chip.message)

    cdef int price(self, const int64_t* candidate, double* figures) except -1 nogil:
        cdef const Value* values = <const Value*>values_in(&self.outline, candidate)
        cdef Cost cost
        figures[<int>REASON] = self.build_fault
        figures[<int>UB_BYTES] = max(self.build_state.usage.bytes[<int>Scope.UB], <int64_t>0)
        if self.built and count_of(&self.arena, at(&self.arena, self.built).parameters):
            self.bind(values, figures)
        if figures[<int>REASON]:
            return 0
        if estimate_cost(&self.run, &self.arena, self.built, self.context.machine, values, False, &cost):
            figures[<int>MASK_RATE] = self.mask_rate
            figures[<int>CYCLES], figures[<int>LATENCY] = cost.cycles, cost.latency
            figures[<int>CORES_USED] = cost.cores
        else:
            figures[<int>REASON] = self.run_fault()
        return 0

    cdef int count(self, const int64_t* candidate, double* counts) except -1 nogil:
        """Of the first lowering that a build tries. A frugal one saves room, not cycles.

        Two cores stand for any more: their loops are divided and lowered in the same way.
        """
        cdef Context attempt = self.context
        cdef const Value* values = <const Value*>values_in(&self.outline, candidate)
        cdef int64_t* cycles = self.run.meter.now.cycles
        cdef NodeId lowered
        cdef size_t core
        cdef Facts facts
        cdef Cost cost
        self.tile(candidate)
        attempt.facts, attempt.synchronises = &facts, True
        open_facts(&facts, &self.arena)
        try:
            lowered = spread_kernel(&attempt, &self.build_state, self.tiled, 1 + (candidate[<int>CORES] > 1))
            lowered = self.lower(&attempt, lowered)
        finally:
            close_facts(&facts)
        if estimate_cost(&self.run, &self.arena, lowered, attempt.machine, values, True, &cost):
            counts[<int>VECTOR_COUNT], counts[<int>SCALAR_COUNT] = cycles[<int>Unit.VECTOR], cycles[<int>Unit.SCALAR]
            for core in range(self.run.meter.busy.size()):
                counts[<int>LOAD_COUNT] += self.run.meter.busy[core].pipes[<int>Pipe.MTE2]
                counts[<int>STORE_COUNT] += self.run.meter.busy[core].pipes[<int>Pipe.MTE3]
            counts[<int>TOTAL_COUNT] = cost.cycles - cycles[<int>Unit.SETTING]
        return 0

    def sweep(self, const int64_t[:, ::1] candidates not None, double[:, ::1] figures not None):
        """Fill a row of figures for each candidate."""
        self.take_in_turn(try_candidate, candidates, figures)

    def count_cycles(self, const int64_t[:, ::1] candidates not None, double[:, ::1] counts not None):
        """Fill a row of counts for each candidate. The rows start as zeros, and stay so where it fails."""
        self.take_in_turn(count_candidate, candidates, counts)

    cdef int take_in_turn(self, Trial trial, const int64_t[:, ::1] candidates, double[:, ::1] figures) except -1:
        """Takes the GIL for a refusal, and once a second for Ctrl-C."""
        cdef Py_ssize_t row = 0, count = candidates.shape[0]
        cdef const int64_t* previous = NULL
        cdef int64_t poll_due = 0
        while row < count:
            check_stop()
            try:
                with nogil:
                    while row < count:
                        poll_for_stop(&poll_due)
                        guarded(trial, <void*>self, &candidates[row, 0], previous, &figures[row, 0])
                        previous = &candidates[row, 0]
                        row += 1
            except Error as refusal:
                if trial == try_candidate:
                    figures[row, <int>REASON] = self.number(str(refusal).partition("\n")[0])
                previous = NULL
                row += 1
        return 0
