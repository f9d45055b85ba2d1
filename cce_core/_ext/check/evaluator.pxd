cdef cppclass Run:  # one kernel as it runs
    Program program
    Chip chip
    Meter meter
    History history
    vector[Value] variables
    vector[Region] regions  # one for each of the program's buffers
    bint only_prices  # an illegal instruction is then charged for and passed over
    vector[Tally] tallies  # by code, or empty if decisions are not counted
    Perturbation* perturbation  # or NULL
    int64_t probes
    vector[int64_t] probed_by  # by slot: the last probe that has noted how its value came about
    int64_t steps
    int64_t max_steps
    int64_t next_pause
