"""Tells a user's own kernels and arrays from results. In `-o *.ir` the shell makes one of them the output."""

import os
import re
from pathlib import Path

from numpy.lib.format import MAGIC_PREFIX

import cce_core as cce

_KERNEL_LINE = re.compile(rb"^\W*(?:(?:arg|param) [\w.]+ *:|for *\( *[\w.]+ *,|allocate |produce )", re.MULTILINE)


def _is_lowering(kernel: cce.Kernel, text: bytes) -> bool:
    """Whether it is as a command prints it, and like any lowering writes its arguments only by DMA."""
    printed = str(kernel)
    stored = set(re.findall(r"^ *([^\s\[(]+)\[", printed, re.MULTILINE))
    return printed.encode() == text and not stored & {argument.name for argument in kernel.args}


def _holds_kernel(path: Path) -> bool:
    try:
        kernel = cce.load(path)
    except cce.Error:  # a dump with no header, or a kernel with a mistake
        return path.suffix == ".ir" and _KERNEL_LINE.search(path.read_bytes()) is not None
    return not _is_lowering(kernel, path.read_bytes())


def protect_source(path: Path) -> None:
    """Refuse to replace a file that no command can have written: a kernel that is no lowering, or a .npy array."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return
    with path.open("rb") as stream:
        is_array = stream.read(len(MAGIC_PREFIX)) == MAGIC_PREFIX
    if is_array or _holds_kernel(path):
        what = "an array" if is_array else "a kernel"
        raise cce.Error(f"writing {path} would overwrite {what}: name another file, or delete this one first")
