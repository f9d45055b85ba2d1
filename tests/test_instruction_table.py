"""The table of instructions against the checker's own meanings, footprints and pipes."""

import random
from dataclasses import replace

import pytest

import cce_core as cce
from cce_core.isa.instructions import BY_NAME, INSTRUCTIONS
from cce_core.isa.schema import ANY, SAME, Core, Footprint, Layout, Role, Unit
from tests.programs import allocate, pointer

BYTES = 8192
# Fields that must agree with each other, or with a register, keep to these.
FIXED = {"tap_x": 0, "tap_y": 0, "origin_x": 0, "origin_y": 0, "channel_block": 0, "sid": 0, "geometry": 0x80008}
FIXED |= {"m": 20, "k": 40, "n": 16, "high": -1, "low": -1, "offset": 3}
FIXED |= {"quant": "NoQuant", "dst_stride": 40, "split": 0, "nz2nd": 1, "rows": 3, "columns": 70}
FIXED |= {"src_row_stride": 100, "src_matrix_stride": 400, "dst_column_stride": 16, "dst_matrix_stride": 96}
FIXED |= {"dst_row_stride": 1}
FIXED_IN = {"vreducev2": {"pattern": 0}, "vgather": {"repeat": 2}, "vgatherb": {"repeat": 8}}
FIXED_IN["copy_matrix_cc_to_gm"] = {"n": 20, "m": 3, "src_stride": 32}
FIXED_IN["copy_matrix_cc_to_cbuf"] = FIXED_IN["copy_matrix_cc_to_gm"] | {"n": 32, "quant": "F322F16", "nz2nd": 0}
FIXED_IN["copy_matrix_cc_to_cbuf"]["dst_stride"] = 8
# Operands that decide what else is touched: the repeats of vector_dup that fill them, and its value.
FILLED = {("vgather", "offsets"): (4, 0), ("vgatherb", "offsets"): (1, 0), ("vreducev2", "bits"): (32, 0xFFFF)}
# What `build` takes for the footprint of these may be more than they touch.
WIDENED = (Layout.WHOLE, Layout.ONWARDS, Layout.FACTOR, Layout.PRODUCT)
SETUP = "let kept = staged[0]\nset_fmatrix(524296)\nset_deqscale(1h)"  # reading `staged` keeps its bytes apart
# They write one unit of a scope on a pipe of their own: the unit's bytes, and the call.
PROBES = {
    "UB": (32, "copy_gm_to_ubuf({}, {spare}, 0, 1, 1, 0, 0)"),
    "L1": (32, "copy_gm_to_cbuf({}, {spare}, 0, 1, 1, 0, 0)"),
    "GM": (32, "copy_ubuf_to_gm({}, {staged}, 0, 1, 1, 0, 0)"),
    "L0A": (512, "load_gm_to_ca({}, {spare}, 0, 1, 1, 0)"),
    "L0B": (512, "load_gm_to_cb({}, {spare}, 0, 1, 1, 0)"),
    "L0C": (1024, "copy_matrix_ubuf_to_cc({}, {staged}, 0, 1, 1, 0, 0)"),
}
# The same for a cube core of the 910B, where `staged` is in L1.
CUBE_PROBES = PROBES | {
    "GM": (32, "copy_cbuf_to_gm({}, {staged}, 0, 1, 1, 0, 0)"),
    "L0C": (1024, f"mad({{}}, {pointer('left')}, {pointer('right')}, 16, 16, 16, 1)"),
    "BT": (64, "copy_cbuf_to_bt({}, {staged}, 1)"),
    "FB": (128, "copy_cbuf_to_fbuf({}, {staged}, 1)"),
}
CUBE_SETUP = (
    "// arg sink: float32[8]",
    allocate("staged", 256, "L1", "float32"),
    allocate("left", 256, "L0A"),
    allocate("right", 256, "L0B"),
    "set_nd_para(1)",
)
KEEP_STAGED = CUBE_PROBES["GM"][1].format(pointer("sink", "float32"), staged=pointer("staged", "float32"))
ROWS = [row for row in INSTRUCTIONS if any(each.scope in PROBES for each in row.operands)]


def needs_cube_core(row):
    return row.core == Core.CUBE_CORE and row.architectures == ("dav-c220",)


def target_for(row):
    """The first chip that has the instruction, and a type that it takes there."""
    for name, target in cce.target.TARGETS.items():
        if target.architecture in row.architectures and (row.types is None or row.name in target.instructions):
            return name, target.instructions.get(row.name, ["float32" if "cc" in row.name else "float16"])[0]
    raise AssertionError(f"no target has {row.name}")


def random_call(row, rng, dtype):
    """The buffers by name, each with its scope and type, and the call's text."""
    buffers, arguments = {}, []
    types = iter(row.mixed[dtype][0].split()) if dtype in row.mixed else None
    for each in (each for each in row.operands if not each.optional):
        if each.role in (Role.POINTER, Role.BASE):
            own = next(types, dtype) if types else dtype if each.dtype in (SAME, ANY) else each.dtype
            own = "float16" if (row.name, each.name) == ("copy_matrix_cc_to_cbuf", "dst") else own
            buffers[each.name] = "UB" if each.scope == ANY else each.scope, own
            arguments.append(pointer(each.name, own))
        elif each.role == Role.DATUM:
            arguments.append(f"{dtype}(1)")
        else:
            highest = 2 if isinstance(each.highest, str) else min(each.highest, 2)
            value = rng.randint(min(1, highest), highest) * (16 if each.name.endswith("repeat_stride") else 1)
            if each.name == "length" and 0 < row.operands[0].footprint.size <= 4:  # in bytes, and whole elements
                value *= 100
            arguments.append(str((FIXED | FIXED_IN.get(row.name, {})).get(each.name, value)))
    return buffers, f"{row.name}({', '.join(arguments)})"


def program(buffers, *lines):
    head = [f"// arg spare: float32[{BYTES}]"]
    head += [f"// arg {name}: {dtype}[{BYTES}]" for name, (scope, dtype) in buffers.items() if scope == "GM"]
    on_chip = [
        allocate(name, 256 if scope in ("BT", "FB") else BYTES, scope, "float32" if scope == "FB" else dtype)
        for name, (scope, dtype) in buffers.items()
        if scope != "GM"
    ]
    if needs_cube_core(BY_NAME[lines[0].partition("(")[0]]):
        return cce.parse("\n".join([*head, *CUBE_SETUP, *on_chip, KEEP_STAGED * ("staged" in lines[-1]), *lines]))
    head += on_chip
    head += [allocate("staged", 256, dtype="float32"), SETUP]
    for (instruction, name), (repeats, value) in FILLED.items():
        if lines[0].startswith(f"{instruction}("):
            dtype = buffers[name][1]
            head += [f"vector_dup({pointer(name, dtype)}, {dtype}({value}), {repeats}, 1, 1, 8, 8)"]
            head += ["pipe_barrier(PIPE_ALL)"]
    return cce.parse("\n".join([*head, *lines, "let still = staged[0]"]))


def races(kernel, target):
    try:
        cce.simulate(kernel, {"spare": [0] * BYTES} | inputs_of(kernel), target=target, races=True)
    except cce.RaceError:
        return True
    return False


def inputs_of(kernel):
    return {each.name: [0] * BYTES for each in kernel.args if each.name != "sink"}


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_build_orders_just_the_accesses_that_the_checker_sees(row):
    rng, (target, dtype) = random.Random(row.name), target_for(row)
    buffers, call = random_call(row, rng, dtype)
    spare, staged = pointer("spare", "float32"), pointer("staged", "float32")
    for operand in (each for each in row.operands if each.name in buffers):
        unit, probe = (CUBE_PROBES if needs_cube_core(row) else PROBES)[buffers[operand.name][0]]
        outcomes = set()
        for start in (0, *rng.sample(range(1, 40 if unit == 32 else 7), 5)):
            place = pointer(f"{operand.name}@{start * unit // 4}", "float32")
            kernel = program(buffers, call, probe.format(place, spare=spare, staged=staged))
            built = cce.build(kernel, target)
            outcomes.add(needed := races(kernel, target))
            assert not races(built, target)
            after = str(built).partition(f"{row.name}(")[2]
            is_ordered = "_flag(" in after or "pipe_barrier" in after
            assert is_ordered == needed or operand.footprint.layout in WIDENED
        assert True in outcomes


@pytest.mark.parametrize("row", [row for row in ROWS if row.unit != Unit.SETTING], ids=lambda row: row.name)
def test_the_checker_runs_it_on_the_pipe_in_its_row(row):
    target, dtype = target_for(row)
    buffers, call = random_call(row, random.Random(0), dtype)
    events = cce.timeline(program(buffers, call), target=target)["traceEvents"]
    pipes = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    assert [pipes[event["tid"]] for event in events if event["name"] == row.name] == [f"PIPE_{row.pipe.name}"]


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"footprint": Footprint()}, "dst has no footprint"),
        ({"writes": False}, "neither read nor written"),
        ({"footprint": Footprint(Layout.LANES, "pitch")}, "a field that is not there"),
        ({"highest": "pitch"}, "pitch is no limit"),
    ],
)
def test_an_incomplete_row_is_an_error(change, fault):
    row = BY_NAME["vadd"]
    with pytest.raises(ValueError, match=fault):
        replace(row, operands=(replace(row.operands[0], **change), *row.operands[1:]))
    with pytest.raises(ValueError, match="it has no types"):
        replace(row, types=None)
