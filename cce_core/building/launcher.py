"""A built kernel as a function of arrays: on a chip for NPU tensors, and in the simulator for all others."""

import ctypes
import keyword
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any

from cce_core._ext.check import MAX_STEPS
from cce_core._ext.ir import Kernel
from cce_core.building.npu import Launch, compiled
from cce_core.building.signature import Shape, fits, infer_parameters
from cce_core.building.source import print_source
from cce_core.building.tensors import Operand
from cce_core.checking.binding import Argument, Bound, Params
from cce_core.checking.simulation import simulate
from cce_core.errors import Error
from cce_core.target import Target

_REMEMBERED_CALLS = 1024


@dataclass
class _Call:
    params: Params
    arguments: list[Argument]
    launch: Launch | None = None


class Launcher:
    """What is worked out for a set of shapes is kept, so that a repeated launch costs only its checks."""

    def __init__(self, kernel: Kernel, target: Target, launch: Mapping[str, Any]) -> None:
        self.kernel, self.target, self.launch = kernel, target, launch
        self.names: list[str] = [each["name"] for each in launch["arguments"]]
        self.written: list[str] = [each["name"] for each in launch["arguments"] if each["written"]]
        self.parameters: dict[str, str] = {each["name"]: each["dtype"] for each in launch["parameters"]}
        self.calls: dict[str, _Call] = {}

    def __call__(self, positional: Sequence[Any], named: Mapping[str, Any]) -> Any:
        operands, given = self._sort(positional, named)
        first = next(iter(operands.values()))
        if first.device.partition(":")[0] not in ("cpu", "npu"):
            raise Error(f"a kernel runs on npu tensors, or is simulated on cpu ones, and these are on {first.device}")
        call = self._bind({name: each.shape for name, each in operands.items()}, given)
        for each in call.arguments:
            if each.name not in operands:
                operands[each.name] = Operand.of(each.name, first.new(each.shape, each.dtype.name))
            self._check(each, operands, first.device)
        if first.device == "cpu":
            results = simulate(self.kernel, {name: each.as_array() for name, each in operands.items()}, call.params)
            for name in self.written:
                operands[name].as_array()[:] = results[name].reshape(-1)
        else:
            call.launch = call.launch or Launch(self._library, self.launch["function"], self._bound(call.params))
            call.launch([operands[name] for name in self.names])
        for name in self.written:
            operands[name].note_written()
        outputs = tuple(operands[name].value for name in self.written)
        return outputs[0] if len(outputs) == 1 else outputs

    def _sort(self, positional: Sequence[Any], named: Mapping[str, Any]) -> tuple[dict[str, Operand], dict[str, Any]]:
        """Arguments and parameters, which may be given by position in that order."""
        order = [*self.names, *self.parameters]
        if len(positional) > len(order):
            raise Error(f"{self.kernel.name} takes {', '.join(order)}, and was given {len(positional)} values")
        values = dict(zip(order, positional, strict=False))
        for name in named:
            if name in values or name not in order:
                raise Error(f"{name} is given twice" if name in values else f"{name} is none of {', '.join(order)}")
        values = {name: value for name, value in (values | dict(named)).items() if value is not None}
        if missing := [name for name in self.names if name not in values and name not in self.written]:
            raise Error(f"no array is given for the input {', '.join(missing)}")
        operands = {name: Operand.of(name, values[name]) for name in self.names if name in values}
        if not operands:
            raise Error("pass at least one array, so that the device is known")
        given = {name: values[name] for name in self.parameters if name in values}
        for name, value in given.items():
            if getattr(value, "ndim", 0) or not hasattr(value, "__float__"):
                raise Error(f"parameter {name} must be a number, not {type(value).__name__}")
        return operands, {name: value.item() if hasattr(value, "item") else value for name, value in given.items()}

    def _bound(self, params: Params) -> Bound:
        return Bound(self.kernel, params, self.target, MAX_STEPS, lowered=True)

    def _bind(self, shapes: Mapping[str, Shape], given: Params) -> _Call:
        key = repr((shapes, given))  # as text, since 0.0 and -0.0 are equal
        if not (call := self.calls.get(key)):
            params = infer_parameters(self.kernel, shapes, given)
            if len(self.calls) >= _REMEMBERED_CALLS:
                self.calls.clear()
            call = self.calls[key] = _Call(params, self._bound(params).arguments)
        return call

    def _check(self, argument: Argument, operands: Mapping[str, Operand], device: str) -> None:
        name, operand = argument.name, operands[argument.name]
        if not fits(argument.shape, operand.shape):
            raise Error(f"argument {name} has shape {argument.shape}, not {operand.shape}")
        if operand.dtype != argument.dtype.name:
            raise Error(f"argument {name} holds {argument.dtype.name}, not {operand.dtype}")
        if operand.device != device:
            raise Error(f"argument {name} is on {operand.device}, and the first on {device}")
        if name in self.written:
            if device == "cpu" and not operand.as_array().flags.writeable:
                raise Error(f"the kernel writes {name}, which is read-only")
            for other, rival in operands.items():
                if other != name and rival.device == device and operand.overlaps(rival):
                    raise Error(f"the kernel writes {name}, which shares memory with {other}")

    @cached_property
    def _library(self) -> ctypes.CDLL:
        if not self.target.cubes:
            raise Error(f"only kernels for the 910B can be launched, and this one is for {self.target.name}")
        library = compiled(print_source(self.kernel, self.target)[1], self.launch["kind"])
        try:
            return ctypes.CDLL(str(library))
        except OSError as cause:
            raise Error(f"cannot load the compiled kernel: {cause}") from None

    def register(self, name: str) -> Callable[..., None]:
        if not re.fullmatch(r"[A-Za-z_]\w*::[A-Za-z_]\w*", name, re.ASCII):
            raise Error(f"an operator's name is a namespace, '::' and a name, not {name!r}")
        try:
            torch = import_module("torch")
        except ImportError:
            raise Error("registering an operator needs PyTorch: pip install cce-core[torch]") from None
        spelt = {
            each: each if each.isidentifier() and each.isascii() and not keyword.iskeyword(each) else f"operand_{index}"
            for index, each in enumerate([*self.names, *self.parameters])
        }
        fields = [
            f"Tensor{f'(a{index}!)' if each in self.written else ''} {spelt[each]}"
            for index, each in enumerate(self.names)
        ]
        for each, dtype in self.parameters.items():
            fields.append(
                f"{'float' if 'float' in dtype else 'bool' if dtype == 'bool' else 'int'}? {spelt[each]}=None"
            )

        def run(*values: Any) -> None:
            self(values, {})

        mutated = [spelt[each] for each in self.written]
        operator: Callable[..., None] = torch.library.custom_op(
            name, run, mutates_args=mutated, schema=f"({', '.join(fields)}) -> ()"
        )
        return operator
