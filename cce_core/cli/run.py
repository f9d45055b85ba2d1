"""`cce-core run`"""

import argparse
import io
import json
import os
import sys
import zipfile
from pathlib import Path

import numpy as np

import cce_core as cce
from cce_core.checking.binding import Array, Runnable
from cce_core.cli.c_files import add_c_options, read_runnables, to_compile
from cce_core.cli.kernels import locate, lowered_or_built
from cce_core.cli.options import UsageError, add_kernel, add_optional_building, wants_build
from cce_core.cli.output import check_output, note, write_atomically, write_json, write_text

SUMMARY = "simulate a kernel on arrays from .npy or .npz files"


def configure(parser: argparse.ArgumentParser) -> None:
    add_kernel(parser)
    parser.add_argument(
        "inputs", nargs="*", default=[], metavar="INPUT", help="NAME=FILE.npy, NAME.npy, or a .npz of named arrays"
    )
    parser.add_argument("-o", "--output", dest="archive", metavar="FILE", help="save every argument in this .npz")
    parser.add_argument("--json", action="store_true", help="print the outputs in full, in JSON")
    parser.add_argument("--lower", action="store_true", help="lower the kernel first (default: run it as written)")
    parser.add_argument("--timeline", metavar="FILE", help="save a Chrome trace of the run, and give its modelled time")
    add_optional_building(parser)
    add_c_options(parser)
    parser.set_defaults(output="-")


def _name_and_file(word: str) -> tuple[str, str]:
    """The name is empty if the file is to give it."""
    name, _, file = ("", "", word) if os.path.exists(word) or "=" not in word else word.partition("=")
    if not file:
        raise UsageError(f"expected NAME=FILE or a file, not {word!r}")
    return name, file


def _read_arrays(file: str) -> dict[str, Array]:
    with open(file, "rb") as stream:
        try:
            content = np.load(stream if stream.seekable() else io.BytesIO(stream.read()), allow_pickle=False)
            arrays = {Path(file).stem: content} if isinstance(content, np.ndarray) else dict(content)
        except MemoryError:
            raise cce.Error(f"{file} declares an array that does not fit in memory") from None
        except Exception:  # NumPy passes on whatever its tokeniser, zipfile or a decompressor raises
            arrays = None
    if arrays is None or not all(isinstance(each, np.ndarray) for each in arrays.values()):
        raise cce.Error(f"{file} is damaged, or is not a .npy or .npz file of numbers, as numpy.save writes")
    return arrays


def _retyped(array: Array, dtype: str) -> Array:
    """A .npy file has no name for bfloat16, and records it as two raw bytes."""
    return array.view(dtype) if dtype == "bfloat16" and array.dtype == np.dtype("V2") else array


def _inputs_from(name: str, file: str, kernel: Runnable) -> dict[str, Array]:
    arrays = _read_arrays(file)
    if name:
        if name not in arrays and len(arrays) != 1:
            raise cce.Error(f"{file} has no array {name}; it has {', '.join(arrays) or 'none'}")
        arrays = {name: arrays[name] if name in arrays else arrays.popitem()[1]}
    arguments = {argument.name: argument.dtype for argument in kernel.args}
    for each in arrays:
        if each not in arguments:
            known = ", ".join(arguments) or "none"
            raise cce.Error(f"{file}: the kernel has no argument {each!r}; it has {known}. Choose one by NAME={file}")
    return {each: _retyped(array, arguments[each]) for each, array in arrays.items()}


def _archive(arrays: dict[str, Array]) -> bytes:
    # Not numpy.savez, which would take an argument called "file" for its own.
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)
    return content.getvalue()


def _is_unchanged(result: Array, given: Array | None) -> bool:
    with np.errstate(over="ignore"):
        return given is not None and given.astype(result.dtype).tobytes() == result.tobytes()


def _save_timeline(kernel: Runnable, inputs: dict[str, Array], options: argparse.Namespace) -> float:
    params = dict(options.param)
    trace = cce.timeline(kernel, params, target=options.target, inputs=inputs)
    write_atomically(Path(options.timeline), json.dumps(trace))
    microseconds = cce.estimate(kernel, params, target=options.target, inputs=inputs).microseconds
    note(f"modelled time: {microseconds:.2f} us")
    return microseconds


def run(options: argparse.Namespace) -> int:
    if options.archive == "-" and (options.json or sys.stdout.isatty()):
        raise UsageError("-o - writes a binary .npz: redirect it, and leave out --json")
    given = [_name_and_file(word) for word in options.inputs]
    sources = [locate(options.kernel), *(Path(file) for _, file in given)]
    check_output(options.archive, sources)
    if options.timeline in ("-", options.archive or "-"):
        raise UsageError("--timeline needs a file of its own")
    check_output(options.timeline, sources)
    (kernel,) = read_runnables(options, options.kernel)
    inputs: dict[str, Array] = {}
    for name, file in given:
        arrays = _inputs_from(name, file, kernel)
        if repeated := inputs.keys() & arrays:
            raise UsageError(f"two arrays are given for {', '.join(sorted(repeated))}")
        inputs |= arrays
    if options.lower or wants_build(options):
        kernel = lowered_or_built(to_compile(kernel), options)
    results = cce.simulate(kernel, inputs, dict(options.param), target=options.target)
    outputs = {name: array for name, array in results.items() if not _is_unchanged(array, inputs.get(name))}
    time = {"microseconds": _save_timeline(kernel, inputs, options)} if options.timeline else {}
    if options.archive == "-":
        sys.stdout.buffer.write(_archive(results))
        sys.stdout.flush()
    elif options.archive:
        write_atomically(Path(options.archive), _archive(results))
    if options.json:
        write_json(options, {"ok": True, "outputs": {name: array.tolist() for name, array in outputs.items()}} | time)
    elif not options.archive:
        shown = [f"{name}: {array.dtype}{list(array.shape)}\n{array}" for name, array in outputs.items()]
        write_text(options, "\n".join(shown) or "no argument changed")
    return 0
