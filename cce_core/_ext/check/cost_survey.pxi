# Learns, before a run is metered, what its prices depend on beyond the counts in each instruction.


cdef inline void inherit(Program* program, Code* code, int32_t part) noexcept nogil:
    cdef const Code* used = &program.codes[part]
    code.variables |= used.variables
    code.loads |= used.loads
    code.period = common_period(code.period, used.period)


cdef void widen_dependences(Run* run) noexcept nogil:
    """Translation knows no target, so it leaves out counter masks, strides and addresses. Parts precede wholes."""
    cdef Program* program = &run.program
    cdef Code* code
    cdef size_t number
    cdef int index
    for number in range(program.codes.size()):
        code = &program.codes[number]
        if code.kind == Kind.INSTRUCTION:
            for index in range(code.b):
                if is_metered(&run.meter, code.c, index):
                    inherit(program, code, program.items[code.a + index])
        elif code.kind == Kind.SEQUENCE:
            for index in range(code.b):
                inherit(program, code, program.items[code.a + index])
        elif code.kind == Kind.LOOP:
            inherit(program, code, code.d)
        elif code.kind == Kind.BRANCH:
            inherit(program, code, code.b)
            inherit(program, code, code.c)
        elif code.kind == Kind.ALLOCATE and code.c and run.meter.has_banks:
            inherit(program, code, code.c)
            run.meter.buffers_move |= code.variables != 0


cdef double workspace_in(Run* run, int32_t number, double alignment) noexcept nogil:
    cdef const Code* code = &run.program.codes[number]
    cdef double total = 0
    cdef int index
    if code.kind == Kind.SEQUENCE:
        for index in range(code.b):
            total += workspace_in(run, run.program.items[code.a + index], alignment)
    elif code.kind == Kind.LET and not run.program.codes[code.b].loads:
        run.variables[code.a] = evaluate(run, code.b)
    elif code.kind == Kind.ALLOCATE and run.program.buffers[code.a].is_workspace:
        total = ceil(evaluate(run, code.b).f * byte_width(code.dtype) / alignment) * alignment
    return total


cdef double workspace_bytes(Run* run, double alignment) noexcept nogil:
    """Of a started run."""
    return workspace_in(run, run.program.body, alignment) if run.program.has_workspace else 0


cdef void survey_launch(Run* run) noexcept nogil:
    """A size that cannot be evaluated is left for the run to report."""
    cdef Meter* meter = &run.meter
    cdef Buffer* buffer
    cdef double size
    cdef int index, fault = run.chip.fault
    cdef int64_t blocks = max(count_blocks(run), <int64_t>1)
    meter.busy_cubes = max(min(blocks // 2 if meter.is_mixed else blocks, <int64_t>meter.machine.cubes), <int64_t>1)
    meter.busy_cores = meter.busy_cubes if run.chip.kind == Core.CUBE_CORE else min(blocks, meter.machine.cores)
    memset(meter.ledger_bytes, 0, sizeof(meter.ledger_bytes))
    meter.argument_bytes = meter.ledger_bytes[WORKSPACE_LEDGER] = workspace_bytes(run, 1)
    for index in range(run.program.argument_count):
        buffer = &run.program.buffers[index]
        size = evaluate(run, buffer.count).f * byte_width(dtype_of(run.program.arena, buffer.node))
        meter.argument_bytes += size
        if index < WORKSPACE_LEDGER:
            meter.ledger_bytes[index] = size
    run.chip.fault = fault


cdef void survey_costs(Run* run) noexcept nogil:
    """Of a started run. It may be repeated."""
    cdef Meter* meter = &run.meter
    cdef const Machine* machine = run.chip.machine
    cdef size_t number
    meter.machine, meter.has_banks = machine, machine.prices.bank_conflict != 0
    meter.has_counts = meter.buffers_move = False
    meter.busy_cores, meter.busy_cubes, meter.argument_bytes = 1, 1, 0
    meter.is_mixed, meter.argument_count = is_mixed(&run.program), run.program.argument_count
    if machine.has_modes:
        for number in range(run.program.codes.size()):
            if run.program.codes[number].kind == Kind.INSTRUCTION:
                meter.has_counts |= run.program.codes[number].c == Fn.SET_MASK_COUNT
    if meter.has_counts or meter.has_banks:
        widen_dependences(run)
    if machine.has_paths or machine.prices.launch_per_core:
        survey_launch(run)
