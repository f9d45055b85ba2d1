"""`cce-core run`"""

import argparse
import io
import sys
import zipfile
import zlib
from pathlib import Path

import numpy as np

import cce_core as cce
from cce_core.checking.binding import Array
from cce_core.cli.kernels import lowered_or_built, read_kernel
from cce_core.cli.options import UsageError, add_kernel, add_optional_building, wants_build
from cce_core.cli.output import write_atomically, write_json, write_text

SUMMARY = "simulate a kernel on arrays from .npy or .npz files"


def configure(parser: argparse.ArgumentParser) -> None:
    add_kernel(parser)
    parser.add_argument(
        "inputs", nargs="*", default=[], metavar="INPUT", help="NAME=FILE.npy, NAME.npy, or a .npz of named arrays"
    )
    parser.add_argument("-o", "--output", dest="archive", metavar="FILE", help="save every argument in this .npz")
    parser.add_argument("--json", action="store_true", help="print the outputs in full, in JSON")
    parser.add_argument("--lower", action="store_true", help="lower the kernel first (default: run it as written)")
    add_optional_building(parser)
    parser.set_defaults(output="-")


def _load(word: str) -> dict[str, Array]:
    name, _, file = ("", "", word) if Path(word).exists() or "=" not in word else word.partition("=")
    with open(file, "rb") as stream:
        try:
            content = np.load(stream, allow_pickle=False)
            arrays = {Path(file).stem: content} if isinstance(content, np.ndarray) else dict(content)
        except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
            raise cce.Error(f"{file} is not a .npy or .npz file of numbers, as numpy.save writes") from None
    if name and name not in arrays and len(arrays) != 1:
        raise cce.Error(f"{file} has no array {name}; it has {', '.join(arrays) or 'none'}")
    return {name: arrays[name] if name in arrays else arrays.popitem()[1]} if name else arrays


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


def run(options: argparse.Namespace) -> int:
    if options.archive == "-" and (options.json or sys.stdout.isatty()):
        raise UsageError("-o - writes a binary .npz: redirect it, and leave out --json")
    kernel = read_kernel(options)
    inputs: dict[str, Array] = {}
    for arrays in map(_load, options.inputs):
        if repeated := inputs.keys() & arrays:
            raise UsageError(f"two arrays are given for {', '.join(sorted(repeated))}")
        inputs |= arrays
    if options.lower or wants_build(options):
        kernel = lowered_or_built(kernel, options)
    results = cce.simulate(kernel, inputs, dict(options.param), target=options.target)
    outputs = {name: array for name, array in results.items() if not _is_unchanged(array, inputs.get(name))}
    if options.archive == "-":
        sys.stdout.buffer.write(_archive(results))
        sys.stdout.flush()
    elif options.archive:
        write_atomically(Path(options.archive), _archive(results))
    if options.json:
        write_json(options, {"ok": True, "outputs": {name: array.tolist() for name, array in outputs.items()}})
    elif not options.archive:
        shown = [f"{name}: {array.dtype}{list(array.shape)}\n{array}" for name, array in outputs.items()]
        write_text(options, "\n".join(shown) or "no argument changed")
    return 0
