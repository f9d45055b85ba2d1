# Turns a Target into the struct that compiled code reads.


cdef int instruction_named(name) except -1:
    cdef bytes text = str(name).encode(errors="replace")
    cdef int fn = find_fn(text, len(text)) if text else Fn.UNKNOWN
    if not is_instruction(fn):
        raise Error(f"a target names the unknown instruction {name!r}")
    return fn


cdef int dtype_named(str name) except -1:
    cdef bytes text = name.encode(errors="replace")
    cdef int dtype = find_dtype(text, strlen(text))
    if dtype < 0 or dtype == DType.VOID:
        raise Error(f"a target names the unknown type {name!r}")
    return dtype


cdef class MachineData:
    def __cinit__(self, target):
        cdef Machine* machine = &self.machine
        cdef int fn
        self.name = target.name.encode()
        machine.name = self.name
        machine.cores, machine.cubes, machine.event_ids = target.cores, target.cubes, target.event_ids
        machine.zero_repeat_stride, machine.saturates = target.zero_repeat_stride, target.saturates
        machine.architecture = 1 << ARCHITECTURES.index(target.architecture)
        machine.has_modes = has_instruction(machine, Fn.SET_MASK_COUNT)
        machine.copies_bytes = has_instruction(machine, Fn.COPY_UBUF_TO_GM_ALIGN_B8)
        machine.limits, machine.prices = vars(target.limits), vars(target.prices)
        machine.has_paths = target.prices.paths is not None
        if machine.has_paths:
            machine.paths = vars(target.prices.paths)
        machine.numbered_limits = [getattr(target.limits, name) for name in LIMITS]
        machine.capacity[<int>Scope.UB] = target.ub_bytes
        machine.capacity[<int>Scope.L1] = target.l1_bytes
        machine.capacity[<int>Scope.L0A] = target.l0a_bytes
        machine.capacity[<int>Scope.L0B] = target.l0b_bytes
        machine.capacity[<int>Scope.L0C] = target.l0c_bytes
        machine.capacity[<int>Scope.BT] = target.bt_bytes
        machine.capacity[<int>Scope.FB] = target.fb_bytes
        machine.capacity[<int>Scope.REG] = target.reg_bytes
        for fn in range(FN_COUNT):
            machine.repeat_price[fn] = target.prices.vector_repeat
        for name, price in target.prices.slow_repeats.items():
            machine.repeat_price[instruction_named(name)] = price
        machine.repeat_price_16 = machine.repeat_price
        for name, price in target.prices.slow_repeats_16.items():
            machine.repeat_price_16[instruction_named(name)] = price
        for name in target.extra_arguments:
            instruction_named(name)
        for name, types in target.instructions.items():
            fn = instruction_named(name)
            for dtype in types:
                machine.types[fn] |= 1 << dtype_named(dtype)
            # Of two that do the same, as the bare name and its `r`, the bare name serves.
            if is_conversion(fn) and types and not (name.endswith("r") and name[:len(name) - 1] in target.instructions):
                machine.conversions[row_of(fn).source][row_of(fn).result][row_of(fn).rounding] = fn
