"""`build`, and the kernels that it returns."""

import json
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from cce_core._ext.codegen import describe_launch, run_build
from cce_core._ext.ir import Kernel
from cce_core.building.explaining import BuiltExplanation, Decisions, explain_built
from cce_core.building.launcher import Launcher
from cce_core.building.source import print_source
from cce_core.checking.binding import Params, is_lowered, target_of
from cce_core.errors import Error
from cce_core.lowering.explanation import explain
from cce_core.lowering.passes import DEFAULT_PASSES
from cce_core.target import Target, check_count


class Built(Kernel):
    """A kernel of instructions with addresses, flags and barriers."""

    target: Target
    memory: dict[str, int | None]
    """The bytes used in each on-chip scope; None where the parameters decide, and the kernel checks as it starts."""
    _reports: Iterable[dict[str, Any]] = ()
    _decisions = Decisions()

    def explain(self, params: Params | None = None) -> BuiltExplanation:
        """The schedule, the modelled time against the roofline, all that was given up, and each statement's report.

        `params` are by default those that `compile` was given or assumed.
        """
        return explain_built(self, self.target, explain(self._reports), self._decisions, self.launch, params)

    @cached_property
    def _printed(self) -> tuple[str, str]:
        return print_source(self, self.target)

    @property
    def source(self) -> str:
        """A whole CCE C file."""
        return self._printed[1]

    @property
    def launch(self) -> dict[str, Any]:
        """What a launcher needs: the function, its cores, its arguments with their slack, and its parameters."""
        names = {"kernel": self.name, "function": self._printed[0], "target": self.target.name}
        return names | describe_launch(self, self.target._machine) | {"memory": dict(self.memory)}

    @property
    def launch_json(self) -> str:
        return json.dumps(self.launch, indent=2)

    @cached_property
    def _launcher(self) -> Launcher:
        return Launcher(self, self.target, self.launch)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_launcher"}

    def __call__(self, /, *values: Any, **named: Any) -> Any:
        """Run on NumPy arrays or PyTorch tensors: on the chip if they are there, and otherwise in the simulator.

        Arguments and then parameters go by position or by name. A parameter that a shape decides may be left out, and
        so may an argument that the kernel writes, which then starts as zeros. Returns those that it writes.
        """
        return self._launcher(values, named)

    def register(self, name: str) -> Callable[..., None]:
        """Make it the PyTorch operator `namespace::name`, which takes every argument and writes in place."""
        return self._launcher.register(name)


def build(
    kernel: Kernel, target: Target | str | None = None, *, double_buffer: bool = False, cores: int | None = None
) -> Built:
    """Lower a kernel if it needs it, plan its on-chip memory and synchronise its pipes.

    The target is by default the one that the kernel was lowered for, or else the Ascend 910.
    `double_buffer` gives tile buffers two copies, so that transfers overlap computing. `cores` is the most cores to
    spread an outer loop over; without it, only a loop under `pragma_multi_core_depth` is spread.
    """
    if not isinstance(kernel, Kernel):
        raise Error(f"expected a kernel, as from load or parse, not {type(kernel).__name__}")
    target = target_of(kernel, target)
    most = 0 if cores is None else check_count("cores", cores, 1, target.cores)
    passes = () if is_lowered(kernel) else DEFAULT_PASSES
    built, memory, reports, concessions = run_build(kernel, passes, target._machine, Built, most, bool(double_buffer))
    built.target, built.memory, built._reports = target, memory, reports if passes else getattr(kernel, "_reports", ())
    built._decisions = Decisions(most or None, bool(double_buffer), notes=tuple(concessions))
    return built
