"""The trials of a verification, as many as the kernel's size allows."""

from collections.abc import Iterator
from dataclasses import dataclass

from cce_core.checking.binding import Arrays, Bound, Results
from cce_core.checking.coverage import Coverage
from cce_core.checking.domains import Domains
from cce_core.checking.samples import Sampler
from cce_core.checking.variations import Variations
from cce_core.errors import Error

_STEP_BUDGET = 2_000_000  # a small kernel meets few values in one trial, and can afford more
_STEPS_TO_START = 20_000  # what any trial costs


@dataclass(frozen=True)
class Trial:
    arrays: Arrays
    expected: Results
    """What the reference leaves in the outputs when it does not round."""
    rounds: bool
    """Whether it is run with real rounding too."""
    only_finite: bool
    """The inputs may lie outside the kernel's domain, so any value will do where the reference's is not finite."""


def trials(sampler: Sampler, candidate: Bound, outputs: list[int], coverage: Coverage) -> Iterator[Trial]:
    session = sampler.kernel.session
    domains = Domains(sampler, outputs)
    first = domains.search()
    if first.finite == 0 and sampler.drawn:
        raise Error("nothing to verify: an output of the reference is never finite on the inputs tried; pass inputs=")
    if domains.latest is not first:
        domains.attempt(first.recipes, first.arrays)
    coverage.add_last_run()
    cost = session.steps + sum(array.size for array in first.arrays.values()) + _STEPS_TO_START
    yield Trial(first.arrays, first.expected, rounds=True, only_finite=False)
    if not sampler.drawn:
        return
    spent, variations = cost, Variations(sampler, candidate, first, coverage)
    del first  # its arrays may be large
    for variation in variations:
        if spent > _STEP_BUDGET and not variation.essential:
            continue
        spent += cost
        if attempt := domains.attempt(variation.recipes):
            if attempt.finite > 0:
                coverage.add_last_run()
            yield Trial(attempt.arrays, attempt.expected, variation.rounds, only_finite=True)
