"""Compiles every Cython module under cce_core/_ext. Extra compiler flags come from CCE_CFLAGS."""

import gc
import os
import shlex
import sys
import types
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

JOBS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
EXTRA_FLAGS = shlex.split(os.environ.get("CCE_CFLAGS", ""))
# Contraction would fuse a multiply and an add that the simulator must round one by one. Kernels may overflow
# an integer, and the simulator must then wrap.
COMPILE_FLAGS = ["-std=c++17", "-O2", "-g0", "-ffp-contract=off", "-fwrapv", "-Wno-unused-function", "-Wno-psabi"]
COMPILE_FLAGS += ["-fvisibility=hidden", "-fno-plt", "-DCYTHON_CLINE_IN_TRACEBACK=0", *EXTRA_FLAGS]
DIRECTIVES = {
    "language_level": 3,
    "auto_pickle": False,
    "binding": False,
    "boundscheck": False,
    "cdivision": True,
    "wraparound": False,
    # Signatures for help() and stubtest, without the cost of `binding`.
    "embedsignature": True,
    "embedsignature.format": "clinic",
}


def generate() -> None:
    """Write the files that follow from the tables in cce_core/isa."""
    # The package itself cannot be imported before it is compiled, but its tables can.
    package = sys.modules["cce_core"] = types.ModuleType("cce_core")
    package.__path__ = ["cce_core"]
    from cce_core.isa.generation import generated_files

    for name, text in generated_files().items():
        path = Path("cce_core", name)
        if not path.exists() or path.read_text() != text:
            path.write_text(text)


def extension(source: Path) -> Extension:
    return Extension(
        ".".join(source.with_suffix("").parts),
        [str(source)],
        language="c++",
        include_dirs=["."],
        extra_compile_args=COMPILE_FLAGS,
        extra_link_args=EXTRA_FLAGS,
    )


class BuildExtensions(build_ext):
    """Runs Cython here and not in `setup()`, so that asking for metadata or an sdist takes no time."""

    def build_extensions(self) -> None:
        gc.set_threshold(200_000)  # Cython's trees are long-lived, and collecting them often takes a fifth of its time
        translated = cythonize(self.extensions, build_dir="build/cython", nthreads=JOBS, compiler_directives=DIRECTIVES)
        by_name = {module.name: module for module in translated}
        for module in self.extensions:
            module.sources, module.depends = by_name[module.name].sources, by_name[module.name].depends
        super().build_extensions()

    def run(self) -> None:
        super().run()
        # Python started in the checkout imports the package from there, even after a plain `pip install .`.
        if "bdist_wheel" in self.distribution.commands:
            self.copy_extensions_to_source()


if __name__ == "__main__":
    generate()
    setup(
        ext_modules=[extension(source) for source in sorted(Path("cce_core/_ext").glob("*.pyx"))],
        cmdclass={"build_ext": BuildExtensions},
        options={"build_ext": {"parallel": JOBS}},
    )
