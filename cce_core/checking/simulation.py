"""Runs a kernel on the caller's arrays."""

from cce_core._ext.check import MAX_STEPS
from cce_core.checking.binding import Array, Bound, Inputs, Params, Runnable, is_lowered, target_of
from cce_core.target import Target


def simulate(
    kernel: Runnable,
    inputs: Inputs | None = None,
    params: Params | None = None,
    *,
    target: Target | str | None = None,
    races: bool | None = None,
    max_steps: int = MAX_STEPS,
) -> dict[str, Array]:
    """Run loop nests or intrinsics, rounding as the chip does, and return every argument's final contents.

    An output that `inputs` leaves out starts as zeros. The arrays given are not changed. An illegal instruction raises
    `SimulationError`. Races among pipes are checked if the kernel has addresses or flags, or as `races` says.
    """
    bound = Bound(kernel, params, target_of(kernel, target), max_steps, lowered=is_lowered(kernel))
    bound.run(
        bound.complete(inputs),
        races=bound.session.is_scheduled if races is None else races,
        watches_cores=bound.is_program and races is not False,
        allows_shared_writes=not races,
    )
    return {argument.name: bound.result(index) for index, argument in enumerate(bound.arguments)}
