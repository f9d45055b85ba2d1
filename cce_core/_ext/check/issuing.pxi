# Runs and charges one call whose operands are known, whether a statement or native code makes it.


cdef bint run_call(Run* run, int fn, int dtype, const Operand* operands, int count) noexcept nogil:
    if not execute(&run.chip, fn, dtype, operands, count) and run.only_prices and not is_signal(fn):
        if run.chip.fault == Fault.ILLEGAL:
            run.chip.fault = Fault.NO_FAULT
            check_arity(&run.chip, fn, count)
    return not run.chip.fault


cdef inline void charge_call(Run* run, int fn, const Operand* operands) noexcept nogil:
    cdef Charge due = charge_for(&run.meter, &run.chip, fn, operands)
    apply_charge(&run.meter, &run.chip, &due)
    run.steps += due.steps


cdef bint cross(Run* run, int fn, const Operand* operands, int count) noexcept nogil:
    """Send a signal to other cores, or pass a wait for one. False if the core must stop here."""
    cdef Chip* chip = &run.chip
    cdef CrossSignal signal
    cdef const Round* taken
    if not execute(chip, fn, DType.VOID, operands, count):
        return False
    if fn == Fn.WAIT_FLAG_DEV:
        chip.exchange.members[chip.core - 1].awaited = operands[0].value.i
        taken = take_signal(chip, operands[0].value.i)
        if not taken:
            return False
        await_signal(&run.meter, chip, taken.time)
    else:
        decode_cross_signal(chip, operands, &signal)
        send_signal(chip, &signal, signal_time(&run.meter, signal.pipe))
    charge(&run.meter, chip, Unit.SETTING, Pipe.S, chip.machine.prices.setting)
    chip.exchange.calls += 1
    return not chip.fault
