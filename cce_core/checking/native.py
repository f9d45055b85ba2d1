"""A kernel whose body is C, compiled for the host."""

import os
import re
import subprocess
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cce_core._ext.check import Session
from cce_core._ext.ir import Kernel
from cce_core.target import Target

_HEADERS = str(Path(__file__).parents[1])
_FRAME = re.compile(r"^(.*):(\d+)(?: \(discriminator \d+\))?$", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class CKernel:
    """The result of `load_c`, which `simulate`, `verify`, `estimate` and `timeline` take in place of a kernel."""

    name: str
    file: str
    target: Target
    kind: str
    """Of its launch, as in `Built.launch`."""
    _declarations: Kernel
    _folder: TemporaryDirectory[str]
    _libraries: Mapping[str, Path]
    """By the kind of core."""
    _is_own: bool = False
    """For `run_on_host`: its scalar code is not watched, and it starts in the worst state that a kernel could leave."""

    def __post_init__(self) -> None:
        weakref.finalize(self, self._folder.cleanup)

    def __repr__(self) -> str:
        return f"<CKernel {self.name}>"

    @property
    def args(self) -> tuple[Any, ...]:
        return tuple(self._declarations.args)

    @property
    def params(self) -> tuple[Any, ...]:
        return tuple(self._declarations.params)

    def _attach(self, session: Session) -> None:
        vector, cube = (os.fsencode(self._libraries.get(kind, "")) for kind in ("vector", "cube"))
        session.attach_native(vector, cube, self._is_own, self._locate)

    def _frames(self, kind: str, sites: list[int]) -> list[str]:
        """For each site, the lines that it lies in, from the innermost inlined function outwards."""
        command = ["addr2line", "--addresses", "--inlines", "--exe", str(self._libraries[kind])]
        calls = "".join(f"{site // 2 - 1:#x}\n" for site in sites)  # a return address follows its call
        try:
            found = subprocess.run(command, input=calls, capture_output=True, text=True, errors="replace", check=False)
        except OSError:
            return []
        return re.split(r"^0x[0-9a-f]+\n", found.stdout, flags=re.MULTILINE)[1:]

    def _place(self, frames: str) -> tuple[str, int, str] | None:
        for file, line in _FRAME.findall(frames):
            if int(line) and not file.startswith((_HEADERS + "/building/", self._folder.name)) and os.path.isfile(file):
                text = Path(file).read_text("utf-8", "replace").split("\n")[int(line) - 1 :][:1]
                is_own = os.path.exists(self.file) and os.path.samefile(file, self.file)
                return self.file if is_own else file, int(line), "".join(text).strip()
        return None

    def _locate(self, sites: list[int]) -> list[tuple[str, int, str]]:
        places: dict[int, tuple[str, int, str] | None] = {}
        for kind in self._libraries:
            if own := [site for site in sites if site > 1 and site % 2 == (kind == "cube")]:
                places |= dict(zip(own, map(self._place, self._frames(kind, own)), strict=False))
        return [places.get(site) or (self.file, 0, f"// kernel {self.name}") for site in sites]
