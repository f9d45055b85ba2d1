# What the emitter recorded about each statement, turned into Python values only when someone asks.

RATE_NAMES = ("3d", "2d_block", "2d", "1d")


cdef dict mask_rates(Rated* rated):
    cdef int64_t extents[RATED_AXES]
    cdef int64_t strides[RATED_OPERANDS * RATED_AXES]
    cdef int axis, operand, count = max(rated.count, 2)
    if not rated.count:
        return {}
    for axis in range(rated.rank):
        extents[axis] = rated.extents[rated.rank - 1 - axis]
        for operand in range(count):  # a fill is rated as a copy of its destination
            strides[operand * rated.rank + axis] = rated.strides[operand % rated.count][rated.rank - 1 - axis]
    cdef Rating rating = rate_nest(count, rated.rank, extents, strides, rated.result_type, rated.source_type)
    return {name: rate for name, rate in zip(RATE_NAMES, rating.rates) if rate >= 0}


cdef class Reports:
    """Iterates over one dict for each statement, and pickles as a list of them."""

    def __iter__(self):
        return iter([self.describe(&self.items[index]) for index in range(self.items.size())])

    def __reduce__(self):
        return list, (list(self),)

    cdef dict describe(self, Report* report):
        return {
            "line": source_line(&self.owner.arena, report.statement),
            "statement": headline(&self.owner.arena, report.statement),
            "pattern": report.pattern.decode(),
            "instruction": fn_name(report.instruction).decode() if report.instruction else None,
            "mask_rate": <double>report.lanes_used / report.lanes_issued if report.lanes_issued > 0 else None,
            "mask_rates": mask_rates(&report.rated),
            "cycles": round(report.cycles),
            "exact": report.exact,
            "scalar": report.scalar,
            "reason": report.reason.decode() if report.reason != NULL else None,
        }
