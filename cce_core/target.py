"""Chips as data: capacities, field widths, the types of each instruction, and modelled prices."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from operator import index
from typing import Any

from cce_core._ext.ir import MachineData
from cce_core.errors import Error
from cce_core.isa.instructions import BY_NAME, INSTRUCTIONS, types_on
from cce_core.isa.schema import ARCHITECTURES

KIB = 1024
_MAX_CORES = 65535
_MAX_EVENT_IDS = 8
_MAX_BYTES = 1 << 30
_MAX_REGISTER_BYTES = 1 << 20  # they are arrays on the stack
_MAX_FIELD = 65535
_MAX_PRICE = 1 << 24


def check_count(name: str, value: object, low: int, high: int) -> int:
    """`value` as an int. NumPy's integers pass; bools and floats do not."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or not low <= index(value) <= high:
        raise Error(f"{name} must be an integer from {low} to {high}, not {value!r}")
    return index(value)


def _check_fields(record: object, names: Iterable[str], low: int, high: int) -> None:
    for name in names:
        value = check_count(f"{type(record).__name__}.{name}", getattr(record, name), low, high)
        object.__setattr__(record, name, value)


def _check_type(record: object, name: str, kind: type) -> None:
    if not isinstance(getattr(record, name), kind):
        raise Error(f"{type(record).__name__}.{name} must be a {kind.__name__}, not {getattr(record, name)!r}")


@dataclass(frozen=True)
class _Checked:
    """Compiled code trusts these records, so one that is unpickled is checked like a new one."""

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        type(self).__init__(self, **state)


@dataclass(frozen=True)
class Limits(_Checked):
    """The largest value of each instruction field. Strides, lengths and gaps count 32-byte blocks."""

    repeat: int = 255
    block_stride: int = 65535
    binary_block_stride: int = 255
    repeat_stride: int = 255
    reduction_stride: int = 65535
    bursts: int = 4095
    burst_length: int = 65535
    burst_gap: int = 65535

    def __post_init__(self) -> None:
        _check_fields(self, ("repeat", "bursts", "burst_length", "block_stride", "binary_block_stride"), 1, _MAX_FIELD)
        # Dense repeats are eight blocks apart.
        _check_fields(self, ("repeat_stride", "reduction_stride"), 8, _MAX_FIELD)
        _check_fields(self, ("burst_gap",), 0, _MAX_FIELD)


def _slow_repeats() -> dict[str, int]:
    return {row.name: row.repeat_cycles for row in INSTRUCTIONS if row.repeat_cycles}


@dataclass(frozen=True)
class Paths(_Checked):
    """Transfers by where they go. A latency is waited for only by what needs the result."""

    load_latency: int
    store_latency: int
    store_bytes_per_cycle: int
    """From one core. `Prices.dma_bytes_per_cycle` is that of its loads."""
    ub_bytes_per_cycle: int
    gm_bytes_per_cycle: int
    """This and the next are for all cores together, in both directions."""
    l2_bytes_per_cycle: int
    l2_bytes: int
    ragged_burst_bytes: int
    """The traffic that a burst wastes if its pitch in GM is not whole blocks."""
    signal_latency: int = 1000
    """From a signal to the end of another core's wait for it. This is a choice: no measured figure exists."""
    l1_issue: int = 125
    """What each transfer from GM to a cube's buffers takes beside its bytes."""
    l1_bytes_per_cycle: int = 175
    """From GM to one cube."""
    l0a_bytes_per_cycle: int = 256
    l0b_bytes_per_cycle: int = 128
    table_bytes_per_cycle: int = 32
    """Into the bias table and the scales' buffer, and to fill L1 with a constant."""
    fixpipe_bytes_per_cycle: int = 123
    """Counted in L0C, before any cast."""

    def __post_init__(self) -> None:
        _check_fields(self, (name for name in vars(self) if name.endswith("_per_cycle")), 1, _MAX_PRICE)
        _check_fields(self, ("load_latency", "store_latency", "ragged_burst_bytes"), 0, _MAX_PRICE)
        _check_fields(self, ("signal_latency", "l1_issue"), 0, _MAX_PRICE)
        _check_fields(self, ("l2_bytes",), 0, _MAX_BYTES)


@dataclass(frozen=True)
class Prices(_Checked):
    """Modelled cycles. The defaults are the Ascend 910's, which are not fitted to measurements."""

    vector_issue: int = 24
    vector_repeat: int = 1
    slow_repeats: Mapping[str, int] = field(default_factory=_slow_repeats, hash=False)
    setting: int = 1
    dma_issue: int = 60
    dma_burst: int = 2
    dma_bytes_per_cycle: int = 64
    mad_issue: int = 6
    mad_step: int = 1
    scalar: int = 8
    scalar_load: int = 11
    """This and the next count in an estimate's `latency`, and not in its `cycles`."""
    scalar_operation: int = 1
    slow_repeats_16: Mapping[str, int] = field(default_factory=dict, hash=False)
    """Where a repeat of 16-bit elements has a price of its own."""
    bank_conflict: int = 0
    """For each further pass that a repeat makes over UB's banks. With 0, buffers are placed with no regard to them."""
    launch: int = 0
    """This and the next count in `latency` only."""
    launch_per_core: int = 0
    paths: Paths | None = None
    """Without them every transfer has the same prices, and cores do not compete."""

    def __post_init__(self) -> None:
        _check_fields(self, ("dma_bytes_per_cycle",), 1, _MAX_PRICE)
        tables = ("slow_repeats", "slow_repeats_16")
        _check_fields(self, (name for name in vars(self) if name not in (*tables, "paths")), 0, _MAX_PRICE)
        if self.paths is not None:
            _check_type(self, "paths", Paths)
        for table in tables:
            _check_type(self, table, Mapping)
            given = getattr(self, table).items()
            slow = {name: check_count(f"the price of {name}", price, 0, _MAX_PRICE) for name, price in given}
            object.__setattr__(self, table, slow)


def _words(name: str, words: object) -> tuple[str, ...]:
    if not isinstance(words, tuple | list | set | frozenset) or not all(isinstance(word, str) for word in words):
        raise Error(f"{name} must be a tuple of strings, not {words!r}")
    return tuple(words)


@dataclass(frozen=True)
class Target(_Checked):
    """A chip. The defaults are the Ascend 910's; derive others with `dataclasses.replace`."""

    name: str = "ascend910"
    architecture: str = "dav-c100"
    """The vendor compiler's name for the core, which decides the spelling of the printed C."""
    cores: int = 32
    event_ids: int = 4
    ub_bytes: int = 256 * KIB
    l1_bytes: int = 1024 * KIB
    l0a_bytes: int = 64 * KIB
    l0b_bytes: int = 64 * KIB
    l0c_bytes: int = 256 * KIB
    reg_bytes: int = 25600
    zero_repeat_stride: bool = True
    """Whether successive repeats may accumulate into one destination."""
    saturates: bool = True
    """Whether float16 overflow gives the largest finite value."""
    instructions: Mapping[str, tuple[str, ...]] = field(
        default_factory=partial(types_on, "dav-c100"), hash=False, repr=False
    )
    """The source types of each vector and cube instruction; `set_atomic_add_open` lists those of atomic add."""
    extra_arguments: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False, repr=False)
    """C expressions that follow an instruction's usual arguments on this chip."""
    limits: Limits = Limits()
    prices: Prices = field(default_factory=Prices)
    megahertz: int = 1000
    """The clock, which turns cycles into `Estimate.microseconds`."""
    bt_bytes: int = 0
    """The bias table of a 910B's cube."""
    fb_bytes: int = 0
    """Where its Fixpipe finds a scale for each column."""

    def __post_init__(self) -> None:
        kinds = {"name": str, "architecture": str, "zero_repeat_stride": bool, "saturates": bool}
        for name, kind in (kinds | {"limits": Limits, "prices": Prices}).items():
            _check_type(self, name, kind)
        if not self.name or not self.name.isprintable():
            raise Error(f"Target.name must be printable text, not {self.name!r}")
        if self.architecture not in ARCHITECTURES:
            raise Error(f"Target.architecture must be one of {', '.join(ARCHITECTURES)}, not {self.architecture!r}")
        _check_fields(self, ("cores",), 1, _MAX_CORES)
        _check_fields(self, ("megahertz",), 1, _MAX_PRICE)
        _check_fields(self, ("event_ids",), 1, _MAX_EVENT_IDS)
        _check_fields(self, (name for name in vars(self) if name.endswith("_bytes")), 0, _MAX_BYTES)
        _check_fields(self, ("reg_bytes",), 0, _MAX_REGISTER_BYTES)
        for name in ("instructions", "extra_arguments"):
            _check_type(self, name, Mapping)
            table = {key: _words(f"Target.{name}[{key!r}]", words) for key, words in getattr(self, name).items()}
            object.__setattr__(self, name, table)
        _ = self._machine  # rejects unknown instructions and types now, and not at the first use
        for name, types in self.instructions.items():
            if unfit := sorted(set(types).difference(BY_NAME[name].all_types)):
                raise Error(f"Target.instructions: {name} cannot take {unfit[0]} on any target")

    @property
    def cubes(self) -> int:
        """Cube cores, one to each two of `cores`. It is 0 on the older chips, where every core has a cube in it."""
        return (self.cores + 1) // 2 if self.architecture == "dav-c220" else 0

    @cached_property
    def _machine(self) -> MachineData:
        return MachineData(self)


_ASCEND310 = Target(
    name="ascend310",
    architecture="dav-m100",
    cores=2,
    ub_bytes=248 * KIB,
    zero_repeat_stride=False,
    instructions=types_on("dav-m100"),
)
# `python -m bench.calibration` fits these, and docs/targets.md says to what.
_PATHS_910B = Paths(
    load_latency=349,
    store_latency=137,
    store_bytes_per_cycle=73,
    ub_bytes_per_cycle=256,
    gm_bytes_per_cycle=847,
    l2_bytes_per_cycle=2811,
    l2_bytes=192 * KIB * KIB,
    ragged_burst_bytes=801,
)
_REPEATS_910B = {
    2: "vand vor vaddrelu vsubrelu vaxpy vsel vexp vln vsqrt vgatherb",
    4: "vdiv vtranspose scatter_vnchwconv_b16 scatter_vnchwconv_b32",
    6: "vmla vmadd vmaddrelu",
    7: "vcadd vcmax vcmin",
    12: "vgather",
    14: "vreducev2",
}
_PRICES_910B = Prices(
    slow_repeats={name: price for price, names in _REPEATS_910B.items() for name in names.split()}
    | {name: 2 for name in BY_NAME if name.startswith(("vcmp_", "vcmpv_"))},
    slow_repeats_16={"vexp": 4, "vln": 4, "vsqrt": 4, "vcgadd": 7, "vcgmax": 7, "vcgmin": 7, "vgather": 24},
    dma_issue=21,
    dma_bytes_per_cycle=48,
    bank_conflict=1,
    launch=1680,
    launch_per_core=236,
    paths=_PATHS_910B,
)
_ASCEND910B = Target(
    name="ascend910b",
    architecture="dav-c220",
    cores=48,
    event_ids=6,
    ub_bytes=192 * KIB,
    l1_bytes=512 * KIB,
    l0c_bytes=128 * KIB,
    bt_bytes=KIB,
    fb_bytes=2 * KIB,
    saturates=False,
    instructions=types_on("dav-c220"),
    extra_arguments={row.name: (row.c_extra["dav-c220"],) for row in INSTRUCTIONS if row.c_extra},
    prices=_PRICES_910B,
    megahertz=1850,
)
_PATHS_910B4 = replace(_PATHS_910B, store_bytes_per_cycle=57, gm_bytes_per_cycle=623, l2_bytes_per_cycle=1675)
_ASCEND910B4 = replace(
    _ASCEND910B,
    name="ascend910b4",
    cores=40,
    prices=replace(_PRICES_910B, dma_bytes_per_cycle=34, paths=_PATHS_910B4),
    megahertz=1650,
)
TARGETS = {target.name: target for target in (Target(), _ASCEND310, _ASCEND910B, _ASCEND910B4)}


def resolve_target(target: Target | str) -> Target:
    if isinstance(target, str) and target in TARGETS:
        return TARGETS[target]
    if not isinstance(target, Target):
        raise Error(f"unknown target {target!r}: pass a Target, or one of {', '.join(TARGETS)}")
    return target
