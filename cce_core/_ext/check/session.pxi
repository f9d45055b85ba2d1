# The Python face of the checker: one translated kernel, which can be run again and again.

MAX_STEPS = DEFAULT_MAX_STEPS

cdef enum:
    QUICK_COUNT_STEPS = 20000
    HEAVIEST_QUOTED = 1000


cdef void clear_values(vector[Value]* values, int count) noexcept nogil:
    values.assign(count, integer(0))


cdef void clear_tallies(Run* run) noexcept nogil:
    run.tallies.assign(run.program.codes.size(), Tally([0, 0], 0))


@cython.final
cdef class Session:
    cdef Kernel kernel
    cdef MachineData machine
    cdef Arena* arena
    cdef Run run
    cdef Storage storage
    cdef vector[Value] values
    cdef Perturbation perturbation
    cdef Native native
    cdef tuple libraries  # keeps the paths
    cdef object locate

    def __cinit__(self, Kernel kernel not None, MachineData machine not None, bint lowered, int64_t max_steps):
        self.kernel, self.machine, self.arena = kernel, machine, &kernel.owner.arena
        self.run.max_steps = max_steps
        with nogil:
            guarded(translate_kernel, &self.run.program, self.arena, kernel.root, lowered)
        guarded(clear_values, &self.values, self.run.program.parameter_count)

    def __dealloc__(self):
        release(&self.storage)

    def attach_native(self, bytes vector_library, bytes cube_library, bint is_own, locate):
        """Make compiled C the body of a kernel that only has declarations. With both libraries, it is a mixed one.

        `locate` takes a list of sites, and gives the file, line and text of each.
        """
        self.libraries, self.locate, self.storage.native = (vector_library, cube_library), locate, &self.native
        self.native.is_own = is_own
        if vector_library:
            self.native.paths[0] = vector_library
        if cube_library:
            self.native.paths[1] = cube_library
        guarded(add_native_body, &self.run.program, self.native.paths[0] != NULL, self.native.paths[1] != NULL)

    @property
    def is_native(self):
        return self.storage.native != NULL

    cdef list symbols(self, NodeId sequence):
        cdef NodeId symbol
        described = []
        for index in range(count_of(self.arena, sequence)):
            symbol = item(self.arena, sequence, index)
            described.append((name_of(self.arena, symbol).decode(), dtype_name(dtype_of(self.arena, symbol)).decode()))
        return described

    @property
    def arguments(self):
        return self.symbols(at(self.arena, self.kernel.root).buffers)

    @property
    def parameters(self):
        return self.symbols(at(self.arena, self.kernel.root).parameters)

    @property
    def written(self):
        return [index for index in range(self.run.program.argument_count) if self.run.program.buffers[index].written]

    @property
    def used(self):
        cdef Code* codes = self.run.program.codes.data()
        return {
            codes[index].a for index in range(self.run.program.codes.size())
            if Kind.LOAD <= codes[index].kind <= Kind.POINTER and codes[index].a < self.run.program.argument_count
        }

    @property
    def float_constants(self):
        cdef Code* codes = self.run.program.codes.data()
        return {
            codes[index].constant.f for index in range(self.run.program.codes.size())
            if codes[index].kind == Kind.CONSTANT and is_float(codes[index].dtype)
        }

    @property
    def integer_constants(self):
        """Extents and strides among them."""
        cdef Code* codes = self.run.program.codes.data()
        return {self.run.program.terms[index].factor for index in range(self.run.program.terms.size())} | {
            codes[index].constant.i for index in range(self.run.program.codes.size())
            if codes[index].kind == Kind.CONSTANT and not is_float(codes[index].dtype)
        }

    @property
    def functions(self):
        cdef Code* codes = self.run.program.codes.data()
        return {
            fn_name(codes[index].function).decode() for index in range(self.run.program.codes.size())
            if codes[index].function
        }

    def thresholds(self):
        """Arguments, each with a value at which a decision may turn."""
        cdef vector[Threshold] found
        guarded(find_thresholds, &self.run.program, self.values.data(), &found)
        return [(found[index].argument, found[index].value) for index in range(found.size())]

    def decisions(self):
        """Of each that the last run counted: its number, how often it went each way, and whether data meets data."""
        cdef Code* codes = self.run.program.codes.data()
        cdef Tally* tallies = self.run.tallies.data()
        return [
            (
                index, tallies[index].sides[0], tallies[index].sides[1],
                codes[index].kind == Kind.BINARY and codes[codes[index].a].loads and codes[codes[index].b].loads,
            )
            for index in range(self.run.tallies.size()) if tallies[index].statement
        ]

    def describe_decision(self, size_t number):
        """Its line, its text and the names of its two sides. The last run must have counted it."""
        if number >= self.run.tallies.size() or not self.run.tallies[number].statement:
            raise IndexError(number)
        cdef Code* code = &self.run.program.codes[number]
        cdef NodeId statement = self.run.tallies[number].statement
        if code.kind == Kind.BRANCH:
            text = headline(self.arena, statement).removesuffix(" {")
        else:
            text = to_text(self.arena, code.node) if code.node and code.weight <= HEAVIEST_QUOTED else "a decision"
        if code.kind == Kind.UNARY:
            sides = "meets a positive value", "meets a negative value"
        elif code.kind == Kind.BINARY and code.mode <= Op.MAX:
            sides = "gives its first operand", "gives its second operand"
        else:
            sides = "finds its condition false", "finds its condition true"
        return source_line(self.arena, statement), text, sides

    @property
    def has_instructions(self):
        return self.run.program.has_instructions

    @property
    def is_mixed(self):
        return is_mixed(&self.run.program)

    @property
    def runs_on_cubes(self):
        """Whether its blocks are those of cube cores."""
        self.start(False)
        return self.run.chip.kind == Core.CUBE_CORE

    @property
    def is_scheduled(self):
        return self.run.program.has_addresses or self.run.program.codes[self.run.program.body].synchronises

    @property
    def reduces(self):
        return self.run.program.reduces

    @property
    def compares(self):
        return self.run.program.compares

    @property
    def searches(self):
        return self.run.program.searches

    @property
    def order_may_overflow(self):
        return self.perturbation.order_may_overflow

    @property
    def may_overflow(self):
        return self.run.program.may_overflow

    @property
    def needs_data(self):
        return needs_data(&self.run)

    @property
    def steps(self):
        return self.run.steps

    @property
    def used_padding(self):
        return self.run.chip.used_padding

    @property
    def cores_share_writes(self):
        return self.run.chip.saw_shared_write or self.run.chip.fault == Fault.SHARED_WRITE

    @property
    def cores_share_reads(self):
        return self.run.chip.saw_shared_read

    cdef int raise_fault(self) except -1:
        cdef int fault = self.run.chip.fault
        cdef NodeId statement = self.run.chip.faulty_statement, other = self.run.chip.other_statement
        if fault == Fault.NO_FAULT:
            return 0
        raise_if_interrupted(&self.run.chip)
        cause, file = self.run.chip.message.decode(errors="replace"), self.kernel.file
        if fault == Fault.OVER_LIMIT:
            raise LimitError(f"{file}: {cause}")
        kind = RaceError if fault == Fault.RACE or fault == Fault.SHARED_WRITE else SimulationError
        if self.storage.native:
            places = self.locate([statement, other])
            error = kind.at(cause, *places[0])
            raise error.after(kind.at("", *places[1])) if other and kind is RaceError else error
        if statement == self.kernel.root or not statement:
            raise kind.at(cause, file, 0, f"// kernel {self.kernel.name}")
        error = statement_error(kind, cause, self.arena, statement, file)
        raise error.after(statement_error(kind, "", self.arena, other, file)) if other else error

    cdef int start(self, bint unrounded) except -1:
        cdef int precision = Precision.UNROUNDED if unrounded else precision_of(&self.machine.machine)
        guarded(start_run, &self.run, &self.machine.machine, precision, self.values.data())
        if self.storage.native:
            self.run.chip.statement = 0
        return 0

    def bind(self, list parameters):
        """Set the parameters to values of their types, and return the shape of each argument."""
        cdef NodeId buffer
        cdef int index, axis, dtype
        for index, value in zip(range(self.run.program.parameter_count), parameters, strict=True):
            dtype = self.run.program.codes[self.run.program.definitions[index]].dtype
            self.values[index] = real(value) if is_float(dtype) else integer((value + 2**63) % 2**64 - 2**63)
        self.start(False)
        shapes = []
        for index in range(self.run.program.argument_count):
            buffer = self.run.program.buffers[index].node
            extents = []
            for axis in range(count_of(self.arena, at(self.arena, buffer).shape)):
                extents.append(self.extent(self.run.program.buffers[index].first_extent + axis))
            shapes.append(tuple(extents))
        self.raise_fault()
        return shapes

    cdef int64_t extent(self, int position) noexcept:
        return max(evaluate(&self.run, self.run.program.items[position]).i, <int64_t>0)

    def check_sizes(self):
        """Refuse arguments that are too large, before anyone makes them."""
        self.start(False)
        check_arguments(&self.run)
        self.raise_fault()

    def blocks(self):
        """How many times the kernel's body runs."""
        self.start(False)
        blocks = count_blocks(&self.run)
        self.raise_fault()
        return blocks

    def workspace_bytes(self, int alignment):
        """With each buffer rounded up; None if the kernel has no workspace."""
        self.start(False)
        size = workspace_bytes(&self.run, alignment)
        self.raise_fault()
        return int(size) if self.run.program.has_workspace else None

    cdef int refuse_long_run(self) except -1:
        """Where a quick count shows that the steps will run out, say so before taking them."""
        cdef int64_t limit = self.run.max_steps
        if self.storage.native or needs_data(&self.run):
            return 0
        self.run.max_steps = QUICK_COUNT_STEPS
        self.start(False)
        with nogil:
            guarded(meter_kernel, &self.run, False)
        self.run.max_steps = limit
        raise_if_interrupted(&self.run.chip)
        if self.run.meter.now.sums[<int>Sum.STEPS] > limit:
            self.run.chip.fault = Fault.NO_FAULT
            too_many_steps(&self.run)
            self.raise_fault()
        return 0

    def set_perturbation(self, dict function_errors, double rounding_ulps, seed, int ignored_bits, double direction):
        """For the runs that ask for it. `function_errors` maps names to errors in ulps, and absolute ones."""
        cdef Perturbation* errors = &self.perturbation
        cdef bytes text
        cdef int fn
        memset(errors, 0, sizeof(Perturbation))
        errors.rounding_ulps, errors.seed, errors.direction = rounding_ulps, seed, direction
        errors.ignored_bits = ignored_bits & 63
        for name, (ulps, absolute) in function_errors.items():
            text = name.encode()
            fn = find_fn(text, len(text))
            errors.ulps[fn], errors.absolute[fn] = ulps, absolute

    def execute(
        self, list contents, *, bint unrounded=False, bint races=False, bint watches_cores=False,
        bint allows_shared_writes=True, bint backwards=False, bint traces=False, bint only_prices=False,
        unsigned garbage=1, bint counts_decisions=False, bint perturbed=False,
    ):
        """Run on a copy of `contents`, the bytes of each argument."""
        cdef const uint8_t[::1] content
        cdef int index
        self.refuse_long_run()
        self.start(unrounded)
        self.run.chip.garbage, self.run.chip.allows_shared_writes = garbage, allows_shared_writes
        self.run.only_prices = only_prices
        if counts_decisions:
            guarded(clear_tallies, &self.run)
        if perturbed:
            self.run.perturbation = &self.perturbation
        self.run.chip.watches_cores = watches_cores
        if races or orders_cores(&self.run):
            guarded(start_race_checks, &self.run.chip, races)
        guarded(allocate_arguments, &self.storage, &self.run)
        self.raise_fault()
        for index, content in zip(range(self.run.program.argument_count), contents, strict=True):
            if content.shape[0] != self.run.regions[index].size:
                raise ValueError("an argument has the wrong number of bytes")
            if content.shape[0]:
                memcpy(self.run.regions[index].bytes, &content[0], content.shape[0])
        self.native.moves_data = True
        with nogil:
            if self.storage.native:
                guarded(run_isolated, &self.run, &self.storage, backwards, traces)
            else:
                guarded(run_kernel, &self.run, &self.storage, backwards, traces)
        self.raise_fault()

    cdef Region* result(self, int index) except NULL:
        if not 0 <= index < min(self.run.program.argument_count, <int>self.run.regions.size()):
            raise IndexError(index)
        return &self.run.regions[index]

    def result_bytes(self, int index):
        cdef Region* region = self.result(index)
        return <bytearray>(<char*>region.bytes)[:region.size]

    def result_floats(self, int index, double[::1] values):
        """Fill `values` with those of a float argument, unrounded if the run was."""
        cdef Region* region = self.result(index)
        cdef int dtype = dtype_of(self.arena, self.run.program.buffers[index].node), width = byte_width(dtype)
        cdef int64_t element
        for element in range(min(values.shape[0], region.size // width)):
            values[element] = read_value(region, dtype, element * width).f

    def meter(self, bint traces):
        """Count cycles without moving data."""
        self.start(False)
        self.native.moves_data, self.run.only_prices = False, self.storage.native != NULL
        with nogil:
            if self.storage.native:
                self.run.chip.garbage = 0
                guarded(run_isolated, &self.run, &self.storage, False, traces)
            else:
                guarded(meter_kernel, &self.run, traces)
        self.raise_fault()

    @property
    def cycles(self):
        return [self.run.meter.now.cycles[unit] for unit in range(UNIT_COUNT)]

    @property
    def cost(self):
        """Latency, the cores that worked, each pipe's busy cycles, and traffic."""
        cdef Cost cost = total_cost(&self.run.meter)
        return cost.latency, cost.cores, [cost.pipes[pipe] for pipe in range(PIPE_COUNT)], int(cost.traffic)

    def events(self):
        """Core, pipe, start, length, source line and text of each instruction of a traced run."""
        cdef Event* events = self.run.meter.events.data()
        statements = list({events[index].statement for index in range(self.run.meter.events.size())})
        if self.storage.native:
            places = [place[1:] for place in self.locate(statements)]
        else:
            places = [(source_line(self.arena, each), headline(self.arena, each)) for each in statements]
        sources = dict(zip(statements, places))
        return [
            (
                events[index].core, pipe_name(events[index].pipe).decode(), events[index].start, events[index].length,
                *sources[events[index].statement],
            )
            for index in range(self.run.meter.events.size())
        ]
