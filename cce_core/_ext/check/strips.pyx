"""Runs a loop around one store a strip of iterations at a time, where no iteration can tell the difference.

A strip that meets anything unusual, such as an index out of bounds, stores nothing and leaves it to the plain walk.
"""

from libc.stdint cimport int32_t, uint64_t

from cce_core._ext.check.chip cimport Fault
from cce_core._ext.check.evaluator cimport evaluate, tick
from cce_core._ext.check.memory cimport (
    Region, is_watched, move_bytes, move_element, read_lanes, read_value, write_lanes, write_value,
)
from cce_core._ext.check.meter cimport charge_stores
from cce_core._ext.check.numbers cimport Value, combine, combine_all, convert_all, is_defined, transform, wrapped
from cce_core._ext.check.program cimport Kind, Storing, Term, variable_bit
from cce_core._ext.ir.dtypes cimport byte_width, is_float
from cce_core._ext.ir.ops cimport Op

cdef enum:
    STRIP = 128
    HEAVIEST = 200  # bounds the depth of the recursion, and so its stack

cdef struct Strip:
    Run* run
    int32_t slot  # of the loop's variable, which holds its value for the first lane
    int count
    const Code* store
    bint may_read_stored  # the element that each iteration replaces, and no other of its buffer


cdef inline bint varies(const Strip* strip, const Code* code) noexcept nogil:
    return code.variables & variable_bit(strip.slot) != 0


cdef bint find_stride(const Strip* strip, int32_t number, int64_t* stride) noexcept nogil:
    """Whether an integer code grows by a constant from one iteration to the next, and needs no load to tell."""
    cdef const Code* code = &strip.run.program.codes[number]
    cdef const Term* term
    cdef int index
    stride[0] = code.kind == Kind.VARIABLE and code.a == strip.slot
    if code.kind == Kind.VARIABLE or code.loads or not varies(strip, code):
        return code.kind == Kind.VARIABLE or not code.loads
    if code.kind != Kind.LINEAR or byte_width(code.dtype) < 4:
        return False
    for index in range(code.b):
        term = &strip.run.program.terms[code.a + index]
        if term.slot == strip.slot:
            stride[0] = <int64_t>(<uint64_t>stride[0] + <uint64_t>term.factor)
        elif term.slot < 0 and varies(strip, &strip.run.program.codes[-term.slot]):
            return False
    return -(1 << 30) < stride[0] < 1 << 30


cdef inline bint evaluate_once(const Strip* strip, int32_t number, Value* value) noexcept nogil:
    value[0] = evaluate(strip.run, number)
    if not strip.run.chip.fault:
        return True
    strip.run.chip.fault = Fault.NO_FAULT  # perhaps on a side of a select that is never chosen
    return False


cdef bint find_offsets(const Strip* strip, const Code* element, int64_t* offsets) noexcept nogil:
    cdef Region* region = &strip.run.regions[element.a]
    cdef int64_t stride, width = byte_width(element.dtype)
    cdef uint64_t elements = region.size // width
    cdef Value indices[STRIP]
    cdef int lane
    if is_watched(region):
        return False
    if find_stride(strip, element.b, &stride):
        if not evaluate_once(strip, element.b, indices) or <uint64_t>indices[0].i >= elements:
            return False
        for lane in range(strip.count):
            offsets[lane] = (indices[0].i + lane * stride) * width
        return <uint64_t>(indices[0].i + (strip.count - 1) * stride) < elements
    if not evaluate_all(strip, element.b, indices):
        return False
    for lane in range(strip.count):
        if <uint64_t>indices[lane].i >= elements:
            return False
        offsets[lane] = indices[lane].i * width
    return True


cdef inline bint is_stored(const Strip* strip, const Code* code) noexcept nogil:
    return code.kind == Kind.LOAD and code.a == strip.store.a and code.b == strip.store.b


cdef bint load_all(const Strip* strip, const Code* code, Value* values) noexcept nogil:
    cdef int64_t offsets[STRIP]
    if code.a == strip.store.a and not (strip.may_read_stored and is_stored(strip, code)):
        return False
    if not find_offsets(strip, code, offsets):
        return False
    read_lanes(&strip.run.regions[code.a], code.dtype, 0, offsets, strip.count, values)
    return True


cdef bint sum_all(const Strip* strip, const Code* code, Value* values) noexcept nogil:
    cdef Value others[STRIP]
    cdef const Term* term
    cdef int index, lane
    for lane in range(strip.count):
        values[lane] = code.constant
    for index in range(code.b):
        term = &strip.run.program.terms[code.a + index]
        if not evaluate_all(strip, strip.run.program.definitions[term.slot] if term.slot >= 0 else -term.slot, others):
            return False
        for lane in range(strip.count):
            values[lane].i = wrapped(code.dtype, values[lane].i + <uint64_t>term.factor * <uint64_t>others[lane].i)
    return True


cdef bint evaluate_all(const Strip* strip, int32_t number, Value* values) noexcept nogil:
    cdef const Code* code = &strip.run.program.codes[number]
    cdef int lane, count = strip.count, precision = strip.run.chip.precision
    cdef Value others[STRIP]
    cdef Value otherwise[STRIP]
    if code.kind == Kind.VARIABLE or not (code.loads or varies(strip, code)):
        if not evaluate_once(strip, number, values):
            return False
        for lane in range(1, count):
            values[lane].i = values[0].i + (lane if code.kind == Kind.VARIABLE and code.a == strip.slot else 0)
    elif code.kind == Kind.LOAD:
        return load_all(strip, code, values)
    elif code.kind == Kind.LINEAR:
        return sum_all(strip, code, values)
    elif not Kind.BINARY <= code.kind <= Kind.CHOICE or not evaluate_all(strip, code.a, values):
        return False
    elif code.kind == Kind.CAST:
        convert_all(code.source, code.dtype, code.mode, precision, values, count)
    elif code.kind == Kind.UNARY:
        for lane in range(count):
            values[lane] = transform(code.mode, code.dtype, precision, values[lane])
    elif not evaluate_all(strip, code.b, others):
        return False
    elif code.kind == Kind.BINARY:
        for lane in range(0 if code.mode <= Op.MUL or is_float(code.source) else count):
            if not is_defined(code.mode, code.source, others[lane]):
                return False
        combine_all(code.mode, code.source, precision, values, others, count)
    elif evaluate_all(strip, code.c, otherwise):
        for lane in range(count):
            values[lane] = others[lane] if values[lane].i else otherwise[lane]
    else:
        return False
    return True


cdef bint move_strip(const Strip* strip, const Code* load, const int64_t* offsets) noexcept nogil:
    cdef Region* to = &strip.run.regions[strip.store.a]
    cdef Region* source = &strip.run.regions[load.a]
    cdef int64_t starts[STRIP]
    cdef int lane, width = byte_width(load.dtype)
    cdef bint dense = True
    if to == source or not find_offsets(strip, load, starts):
        return False
    for lane in range(1, strip.count):
        dense &= offsets[lane] - offsets[lane - 1] == width and starts[lane] - starts[lane - 1] == width
    if dense:
        move_bytes(to, offsets[0], source, starts[0], strip.count * width)
    for lane in range(0 if dense else strip.count):
        move_element(to, offsets[lane], source, starts[lane], width)
    return True


cdef bint fold_strip(const Strip* strip, const Code* value, int64_t offset) noexcept nogil:
    """A reduction into one element, in the loop's own order."""
    cdef Region* region = &strip.run.regions[strip.store.a]
    cdef bint on_left = is_stored(strip, &strip.run.program.codes[value.a])
    cdef Value values[STRIP]
    cdef Value total = read_value(region, value.dtype, offset)
    cdef int lane
    if not evaluate_all(strip, value.b if on_left else value.a, values):
        return False
    for lane in range(strip.count):
        total = combine(
            value.mode, value.dtype, strip.run.chip.precision, total if on_left else values[lane],
            values[lane] if on_left else total,
        )
    write_value(region, value.dtype, offset, total)
    return True


cdef inline bint is_fold(const Strip* strip, const Code* value) noexcept nogil:
    cdef Code* codes = strip.run.program.codes.data()
    return value.kind == Kind.BINARY and (value.mode <= Op.MUL or Op.MIN <= value.mode <= Op.MAX) and (
        is_stored(strip, codes + value.a) or is_stored(strip, codes + value.b)
    )


cdef int64_t run_strips(Run* run, const Code* loop, int64_t start, int64_t extent) noexcept nogil:
    cdef const Code* store = &run.program.codes[loop.d]
    if store.kind != Kind.STORE or store.mode > Storing.MOVED or run.regions[store.a].extremes:
        return 0
    cdef const Code* value = &run.program.codes[store.c]
    if value.weight + run.program.codes[store.b].weight > HEAVIEST or run.program.has_addresses:
        return 0
    if is_float(store.source) != is_float(store.dtype):
        return 0
    cdef Strip strip = Strip(run, loop.a, 0, store, False)
    cdef int64_t stride, done = 0
    cdef int64_t offsets[STRIP]
    cdef Value values[STRIP]
    cdef bint regular = find_stride(&strip, store.b, &stride), ran
    cdef bint folds = regular and stride == 0 and is_fold(&strip, value)
    strip.may_read_stored = regular and stride != 0
    run.chip.statement = store.node
    while done < extent:
        run.variables[loop.a].i = start + done
        strip.count = min(extent - done, <int64_t>STRIP)
        if not find_offsets(&strip, store, offsets):
            break
        if store.mode == Storing.MOVED:
            ran = move_strip(&strip, value, offsets)
        elif folds:
            ran = fold_strip(&strip, value, offsets[0])
        else:
            ran = evaluate_all(&strip, store.c, values)
            write_lanes(&run.regions[store.a], store.dtype, 0, offsets, strip.count if ran else 0, values)
        if not ran:
            break
        done += strip.count
        charge_stores(&run.meter, &run.chip, strip.count)
        if not tick(run, strip.count * store.weight):
            break
    return done
