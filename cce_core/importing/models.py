"""`compile_model`: a Relax module as built kernels, and the order to call them in."""

import math
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import cce_core.ir as ir
from cce_core._ext.arith import simplify
from cce_core._ext.ir import Kernel
from cce_core.batching.chunks import Spread
from cce_core.batching.work import one_by_one
from cce_core.building.built import Built
from cce_core.building.signature import infer_parameters
from cce_core.building.tensors import Operand
from cce_core.checking.binding import Params
from cce_core.errors import Error, LoweringError
from cce_core.importing.tvm_functions import from_tvm
from cce_core.importing.tvm_values import Values, callee, identity, kind_of
from cce_core.target import Target, check_count, resolve_target
from cce_core.tuning.compiling import compile

_MOVES_NOTHING = ("relax.reshape",)


@dataclass(frozen=True)
class KernelTime:
    """One kernel at one set of sizes. The figures are None where it cannot be priced."""

    name: str
    calls: int
    microseconds: float | None
    """Modelled, for each call."""
    roofline_ratio: float | None
    busiest_pipe: str | None


def _bindings(main: Any) -> list[Any]:
    return [binding for block in main.body.blocks for binding in block.bindings]


class _Sizes(Values):
    """Extents, once the symbolic ones of the inputs have values."""

    def shape(self, type_: Any) -> tuple[int, ...]:
        if type_.shape is None:
            raise self.refusal("a tensor of unknown shape", type_)
        return tuple(self.number(each) for each in type_.shape.values)

    def number(self, node: Any) -> int:
        value = simplify(self.index(node))
        if not isinstance(value, ir.Int):
            raise self.refusal("an extent that the inputs do not decide", node)
        return value.value

    def scalars(self, call: Any) -> list[int]:
        given = [each for each in call.args[1].fields if not _is_tensor(each)]
        return [self.number(each) for each in [*given, *(call.args[2].values if len(call.args) > 2 else ())]]


class _Run(_Sizes):
    """One pass through the main function. Results are made like the first input."""

    def __init__(self, model: "Model", like: Operand) -> None:
        super().__init__("main")
        self.model, self.like = model, like
        self.held: dict[int, Any] = {}

    def accept(self, formal: Any, given: Any) -> None:
        operand, extents = Operand.of(formal.name, given), formal.ty.shape.values
        for extent, size in zip(extents, operand.shape, strict=False):
            if kind_of(extent) == "Var":
                self.variables.setdefault(identity(extent), ir.Int(size))
        if len(extents) != len(operand.shape) or self.shape(formal.ty) != operand.shape:
            raise Error(f"input {formal.name} has shape [{', '.join(map(str, extents))}], not {list(operand.shape)}")
        self.held[identity(formal)] = given

    def evaluate(self, node: Any) -> Any:
        match kind_of(node):
            case "Var" | "DataflowVar":
                return self.held[identity(node)]
            case "GenericConst":
                return self.model._constant(node, self.like)
            case "Tuple":
                return tuple(map(self.evaluate, node.fields))
            case "TupleGetItem":
                return self.evaluate(node.tuple_value)[node.index]
            case "Call" if callee(node) in _MOVES_NOTHING:
                return self.evaluate(node.args[0]).reshape(self.shape(node.ty))
        name, types = node.args[0].name_hint, _result_types(node)
        results = [self.like.new(self.shape(each), str(each.dtype.dtype)) for each in types]
        inputs = [self.evaluate(each) for each in node.args[1].fields if _is_tensor(each)]
        self.model.kernels[name](*inputs, *results, *self.scalars(node))
        return tuple(results) if kind_of(node.ty) == "TupleType" else results[0]


def _is_tensor(node: Any) -> bool:
    return kind_of(node.ty) == "TensorType"


def _result_types(call: Any) -> list[Any]:
    return list(call.ty.fields) if kind_of(call.ty) == "TupleType" else [call.ty]


def _launches(main: Any) -> list[Any]:
    """The calls of kernels. Anything else that would have to run is refused."""
    calls = []
    for binding in _bindings(main):
        node = binding.value
        kind = callee(node) if kind_of(node) == "Call" else kind_of(node)
        if kind == "relax.call_tir":
            calls.append(node)
        elif kind not in (*_MOVES_NOTHING, "Var", "DataflowVar", "GenericConst", "Tuple", "TupleGetItem"):
            raise Values("main").refusal(f"{kind}, of which TVM has made no PrimFunc", node)
    return calls


class Model:
    """Call it with the inputs of `main`, as NumPy arrays or PyTorch tensors. Its kernels run one after another."""

    def __init__(self, main: Any, kernels: Mapping[str, Built], params: Params) -> None:
        self.kernels = dict(kernels)
        self._main, self._params = main, dict(params)
        self._constants: dict[tuple[int, str, type], Any] = {}

    def _constant(self, node: Any, like: Operand) -> Any:
        """A weight, copied once to where the inputs are."""
        key = identity(node), like.device, type(like.value)
        if key not in self._constants:
            self._constants[key] = like.copy_of(node.value.numpy())
        return self._constants[key]

    def __call__(self, *inputs: Any) -> Any:
        formals = list(self._main.params)
        if len(inputs) != len(formals) or not inputs:
            raise Error(
                f"the model takes {', '.join(each.name for each in formals)}, and was given {len(inputs)} inputs"
            )
        run = _Run(self, Operand.of(formals[0].name, inputs[0]))
        for formal, given in zip(formals, inputs, strict=True):
            run.accept(formal, given)
        for binding in _bindings(self._main):
            run.held[identity(binding.var)] = run.evaluate(binding.value)
        result = run.evaluate(self._main.body.body)
        return result[0] if isinstance(result, tuple) and len(result) == 1 else result

    def times(self, params: Params | None = None) -> list[KernelTime]:
        """In the order of their first calls. `params` has the symbolic extents of the inputs, by name."""
        launches = _sizes(self._main, self.kernels, {**self._params, **(params or {})})
        counts = Counter((name, tuple(sizes.items())) for name, sizes in launches)
        found = []
        for (name, sizes), calls in counts.items():
            report = self.kernels[name].explain(dict(sizes) or None)
            time = report.estimate.microseconds if report.estimate else None
            found.append(KernelTime(name, calls, time, report.roofline_ratio, report.busiest_pipe))
        return found

    def table(self, params: Params | None = None) -> str:
        """`times` as text, with their total."""
        times = self.times(params)
        width = max(map(len, ["kernel", *(each.name for each in times)]))
        lines = [f"{'kernel':{width}}  calls  modelled us  over roofline  busiest pipe"]
        for each in times:
            time, ratio = (
                math.nan if figure is None else figure for figure in (each.microseconds, each.roofline_ratio)
            )
            lines.append(f"{each.name:{width}}  {each.calls:5}  {time:11.1f}  {ratio:13.2f}  {each.busiest_pipe or ''}")
        total = sum(each.calls * (math.nan if each.microseconds is None else each.microseconds) for each in times)
        return "\n".join([*lines, f"{'total':{width}}  {sum(each.calls for each in times):5}  {total:11.1f}"])


def _sizes(main: Any, kernels: Mapping[str, Kernel], params: Params) -> list[tuple[str, dict[str, float]]]:
    """For each call, its kernel's parameters; none where `params` leaves them open."""
    run = _Sizes("main")
    symbols = {each.name: each for formal in main.params for each in formal.ty.shape.values if kind_of(each) == "Var"}
    for name, value in params.items():
        if name not in symbols:
            raise Error(f"no input has the extent {name!r}; they have {', '.join(symbols) or 'only constant ones'}")
        run.variables[identity(symbols[name])] = ir.Int(check_count(name, value, 0, 2**31 - 1))
    found = []
    for call in _launches(main):
        kernel, sizes = kernels[call.args[0].name_hint], {}
        types = [*(each.ty for each in call.args[1].fields if _is_tensor(each)), *_result_types(call)]
        with suppress(LoweringError):
            shapes = {argument.name: run.shape(each) for argument, each in zip(kernel.args, types, strict=True)}
            given = {each.name: value for each, value in zip(kernel.params, run.scalars(call), strict=False)}
            sizes = infer_parameters(kernel, shapes, given)
        found.append((call.args[0].name_hint, sizes))
    return found


def _lowered(module: Any) -> Any:
    """TVM's own passes turn operators into PrimFuncs, and fuse them. A reshape alone then needs no kernel."""
    relax = import_module("tvm.relax")
    module = relax.get_pipeline("zero")(relax.transform.DecomposeOpsForInference()(module))
    return relax.transform.RewriteDataflowReshape()(module)


def _compile(target: Target, typical: Mapping[str, Params], kernel: Kernel) -> Built:
    return compile(kernel, target, typical[kernel.file])


def compile_model(
    module: Any, target: Target | str, params: Params | None = None, *, workers: int | None = None
) -> Model:
    """Compile every kernel of a Relax module's `main`, as TVM's front ends give it, in one batch.

    `params` has typical values for the symbolic extents of its inputs, by name.
    """
    if kind_of(module) != "IRModule" or "main" not in module or kind_of(module["main"]) != "Function":
        raise Error(f"expected an IRModule of Apache TVM with a Relax function main, not {kind_of(module)}")
    chip, module = resolve_target(target), _lowered(module)
    main = module["main"]
    for formal in main.params:
        if not _is_tensor(formal) or formal.ty.shape is None:
            raise Values("main").refusal(f"the input {formal.name}, which is no tensor of a known shape", formal.ty)
    names = dict.fromkeys(call.args[0].name_hint for call in _launches(main))
    kernels = {name: from_tvm(module[name], name) for name in names}
    typical = dict(_sizes(main, kernels, params or {}))
    work = partial(one_by_one, partial(_compile, chip, typical))
    results = Spread(workers, None, None).gather(work, list(kernels.values()))
    built = {}
    for name, result in zip(names, results, strict=True):
        if isinstance(result, Error):
            raise result
        built[name] = result
    return Model(main, built, params or {})
