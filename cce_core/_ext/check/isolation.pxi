# Runs native code in a child process, so that its crash is only a fault. The child never returns to Python.

cdef extern from * nogil:
    """
    #include <dlfcn.h>
    #include <signal.h>
    #include <sys/prctl.h>
    #include <sys/resource.h>
    #include <sys/time.h>
    #include <sys/wait.h>
    #include <unistd.h>

    // An exception ends the child too. It leaves no core file, and no handler of Python's runs in it.
    template <class Work, class... Arguments> int fork_to(Work work, Arguments... arguments) noexcept {
        const int child = fork();
        if (child) return child;
        const rlimit none = {0, 0};
        setrlimit(RLIMIT_CORE, &none);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (int number = 1; number < NSIG; ++number) signal(number, number == SIGINT ? SIG_IGN : SIG_DFL);
        work(arguments...);
        _exit(0);
    }

    inline void each_half_second_of_work(void (*handler)(int)) {
        const itimerval period = {{0, 500000}, {0, 500000}};
        signal(SIGVTALRM, handler);
        setitimer(ITIMER_VIRTUAL, &period, nullptr);
    }

    inline uintptr_t library_of(void* symbol) {
        Dl_info found = {};
        dladdr(symbol, &found);
        return (uintptr_t)found.dli_fbase;
    }
    """
    int fork_to(...)
    void each_half_second_of_work(void (*)(int) noexcept nogil)
    uintptr_t library_of(void*)
    int waitpid(int, int*, int)
    int kill(int, int)
    int usleep(unsigned)
    const char* strsignal(int)
    bint WIFSIGNALED(int)
    int WTERMSIG(int)
    enum:
        WNOHANG
        SIGKILL

cdef enum:
    LONGEST_NAP = 2000  # microseconds

cdef struct Outcome:  # in shared memory, followed by the cores' times, the arguments and the events
    Whereabouts whereabouts
    bint is_complete
    int fault
    int faulty_statement
    int other_statement
    char message[400]
    bint saw_shared_write
    bint saw_shared_read
    int64_t steps
    size_t event_count
    Reading reading


cdef inline void hand_over(uint8_t** cursor, void* own, size_t size, bint sends) noexcept nogil:
    if cursor[0] and size:
        memcpy(cursor[0] if sends else <uint8_t*>own, <uint8_t*>own if sends else cursor[0], size)
    cursor[0] += size if cursor[0] else 0


cdef size_t exchange_results(Run* run, Outcome* outcome, bint with_arguments, bint sends) noexcept nogil:
    """Copy what follows `outcome` to it or from it, unless it is NULL. Returns its size without the events."""
    cdef uint8_t* cursor = <uint8_t*>(outcome + 1) if outcome else <uint8_t*>NULL
    cdef size_t exact, size = run.meter.busy.size() * sizeof(CoreTime)
    cdef Region* region
    cdef int index
    hand_over(&cursor, run.meter.busy.data(), size, sends)
    for index in range(run.program.argument_count if with_arguments else 0):
        region = &run.regions[index]
        exact = region.size // 2 * sizeof(double) if region.exact else 0
        hand_over(&cursor, region.bytes, region.size, sends)
        hand_over(&cursor, region.exact, exact, sends)
        size += region.size + exact
    hand_over(&cursor, run.meter.events.data(), run.meter.events.size() * sizeof(Event), sends)
    return size


cdef void load_libraries(Run* run, Native* native) noexcept nogil:
    cdef void* found
    cdef int index
    for index in range(2):
        if native.paths[index]:
            found = dlopen(native.paths[index], RTLD_NOW)
            found = dlsym(found, b"cce_main") if found else found
            if not found:
                fail(&run.chip, Fault.ILLEGAL, b"the compiled kernel does not load: %.300s", dlerror())
                return
            native.entries[index], native.libraries[index] = <cce_entry>found, library_of(found)


cdef void map_arguments(Run* run, Storage* storage, Native* native) noexcept nogil:
    """In a run that moves no data they are not there yet, and may be of any size."""
    cdef Buffer* buffer
    cdef Region* region
    cdef uint8_t* mapped
    cdef double size
    cdef int index
    if not native.moves_data:
        release(storage)
        storage.stores.resize(run.regions.size() + SCOPE_COUNT)
    for index in range(run.program.argument_count):
        buffer, region = &run.program.buffers[index], &run.regions[index]
        size = evaluate(run, buffer.count).f * byte_width(dtype_of(run.program.arena, buffer.node))
        region.size = <int64_t>min(size, 2.0 ** 60)
        mapped = map_memory(native, region.size)
        if mapped and native.moves_data:
            memcpy(mapped, region.bytes, region.size + BLOCK_BYTES)
        region.bytes = mapped


cdef void run_in_child(Run* run, Storage* storage, Outcome* outcome, bint backwards, bint traces) noexcept nogil:
    cdef Native* native = <Native*>storage.native
    cdef Chip* chip = &run.chip
    chip.next_poll, chip.statement = INT64_MAX, 0
    open_bridge(run, native, &outcome.whereabouts)
    map_arguments(run, storage, native)
    load_libraries(run, native)
    if not native.is_own:
        each_half_second_of_work(check_progress)
    if not chip.fault:
        run_kernel(run, storage, backwards, traces)
    outcome.fault, outcome.steps, outcome.reading = chip.fault, run.steps, run.meter.now
    outcome.faulty_statement, outcome.other_statement = chip.faulty_statement, chip.other_statement
    outcome.saw_shared_write, outcome.saw_shared_read = chip.saw_shared_write, chip.saw_shared_read
    outcome.event_count = run.meter.events.size()
    memcpy(outcome.message, chip.message, sizeof(outcome.message))
    exchange_results(run, outcome, native.moves_data, True)
    outcome.is_complete = True


cdef int await_child(Chip* chip, int child) noexcept nogil:
    """Returns its status. An interrupt ends it."""
    cdef int status = 0, nap = 50
    while waitpid(child, &status, WNOHANG) == 0:
        if chip.fault or not poll_signals(chip):
            kill(child, SIGKILL)
        usleep(nap)
        nap = min(nap + nap // 4, <int>LONGEST_NAP)
    return status


cdef void take_outcome(Run* run, Outcome* outcome, bint with_arguments) noexcept nogil:
    cdef Chip* chip = &run.chip
    chip.fault, run.steps, run.meter.now = outcome.fault, outcome.steps, outcome.reading
    chip.faulty_statement, chip.other_statement = outcome.faulty_statement, outcome.other_statement
    chip.saw_shared_write, chip.saw_shared_read = outcome.saw_shared_write, outcome.saw_shared_read
    memcpy(chip.message, outcome.message, sizeof(chip.message) - 1)
    chip.message[sizeof(chip.message) - 1] = 0
    run.meter.events.resize(min(outcome.event_count, <size_t>(MAX_EVENTS if run.meter.traces else 0)))
    exchange_results(run, outcome, with_arguments, False)


cdef bint run_isolated(Run* run, Storage* storage, bint backwards, bint traces) noexcept nogil:
    """As `run_kernel`."""
    cdef bint with_arguments = (<Native*>storage.native).moves_data
    cdef int child, status
    survey_costs(run)
    reset_meter(&run.meter, True, traces)
    cdef size_t size = sizeof(Outcome) + exchange_results(run, NULL, with_arguments, False)
    size += MAX_EVENTS * sizeof(Event) if traces else 0
    cdef Outcome* outcome = <Outcome*>mmap(
        NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0
    )
    if <void*>outcome == MAP_FAILED:
        return too_much_memory(run, size)
    child = fork_to(run_in_child, run, storage, outcome, backwards, traces)
    if child < 0:
        fail(&run.chip, Fault.OVER_LIMIT, b"no process could be started for the native code")
    status = await_child(&run.chip, child) if child > 0 else 0
    run.chip.statement = site_of(&outcome.whereabouts)
    if outcome.is_complete and not run.chip.fault:
        take_outcome(run, outcome, with_arguments)
    elif WIFSIGNALED(status):
        fail(&run.chip, Fault.ILLEGAL, b"the native code crashed near this line: %s", strsignal(WTERMSIG(status)))
    else:
        fail(&run.chip, Fault.ILLEGAL, b"the native code ended its process")
    munmap(outcome, size)
    return not run.chip.fault
