from libc.stdint cimport int32_t, int64_t

from cce_core._ext.check.chip cimport Chip, Operand
from cce_core._ext.check.decisions cimport Tally, count_side
from cce_core._ext.check.memory cimport Region
from cce_core._ext.check.meter cimport Meter
from cce_core._ext.check.numbers cimport Value
from cce_core._ext.check.perturbation cimport Perturbation, perturbed
from cce_core._ext.check.program cimport Code, Program
from cce_core._ext.ir.containers cimport vector
from cce_core._ext.ir.dtypes cimport is_float
from cce_core._ext.machine cimport Machine

cdef enum:
    DEFAULT_MAX_STEPS = 2000000000

cdef cppclass Run:  # one kernel as it runs
    Program program
    Chip chip
    Meter meter
    vector[Value] variables
    vector[Region] regions  # one for each of the program's buffers
    bint only_prices  # an illegal instruction is then charged for and passed over
    vector[Tally] tallies  # by code, or empty if decisions are not counted
    Perturbation* perturbation  # or NULL
    int64_t steps
    int64_t max_steps
    int64_t next_pause

cdef void start_run(Run* run, const Machine* machine, int precision, const Value* parameters) noexcept nogil
cdef bint pause(Run* run) noexcept nogil
cdef bint too_many_steps(Run* run) noexcept nogil
cdef Value evaluate(Run* run, int32_t number) noexcept nogil
cdef int64_t find_element(Run* run, const Code* element, int dtype, bint writes) noexcept nogil
cdef void evaluate_operand(Run* run, int32_t number, Operand* operand) noexcept nogil
cdef bint check_requirement(Run* run, const Code* code) noexcept nogil
cdef int64_t count_blocks(Run* run) noexcept nogil


cdef inline bint tick(Run* run, int64_t steps) noexcept nogil:
    """Count work. False once the run must stop, for whatever reason."""
    run.steps += steps
    return not run.chip.fault and (run.steps < run.next_pause or pause(run))


cdef inline bint is_observed(Run* run, const Code* code) noexcept nogil:
    return (code.decides and not run.tallies.empty()) or (run.perturbation != NULL and is_float(code.dtype))


cdef inline void count_decision(Run* run, const Code* code, Value a, Value b, Value result) noexcept nogil:
    cdef Tally* tally
    if code.decides and not run.tallies.empty():
        tally = &run.tallies[code - run.program.codes.data()]
        tally.statement = run.chip.statement
        count_side(tally, code, a, b, result)


cdef inline Value observe(Run* run, const Code* code, Value a, Value b, Value result) noexcept nogil:
    """What an operation gives in this run, if `result` is the right answer. A unary one has `a` twice."""
    count_decision(run, code, a, b, result)
    if run.perturbation != NULL and is_float(code.dtype):
        result.f = perturbed(run.perturbation, code, run.chip.precision, a.f, b.f, result.f)
    return result
