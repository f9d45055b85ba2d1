from cce_core._ext.check.numbers cimport Value
from cce_core._ext.check.program cimport Program
from cce_core._ext.ir.containers cimport vector

cdef struct Threshold:  # a value of an argument's element at which some decision may turn
    int argument
    double value

cdef void find_thresholds(Program* program, const Value* parameters, vector[Threshold]* found) noexcept nogil
