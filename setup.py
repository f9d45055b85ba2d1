"""Compiles every Cython module under cce_core/_ext. Extra compiler flags come from CCE_CFLAGS."""

import os
import shlex
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

JOBS = os.cpu_count() or 1
EXTRA_FLAGS = shlex.split(os.environ.get("CCE_CFLAGS", ""))
# Contraction would fuse a multiply and an add that the simulator must round one by one.
COMPILE_FLAGS = ["-std=c++17", "-O2", "-g0", "-ffp-contract=off", "-Wno-unused-function", *EXTRA_FLAGS]
DIRECTIVES = {
    "language_level": 3,
    "auto_pickle": False,
    "binding": False,
    "boundscheck": False,
    "cdivision": True,
    "wraparound": False,
}


def extension(source: Path) -> Extension:
    return Extension(
        ".".join(source.with_suffix("").parts),
        [str(source)],
        language="c++",
        include_dirs=["."],
        extra_compile_args=COMPILE_FLAGS,
        extra_link_args=EXTRA_FLAGS,
    )


if __name__ == "__main__":
    modules = [extension(source) for source in sorted(Path("cce_core/_ext").rglob("*.pyx"))]
    setup(
        ext_modules=cythonize(modules, build_dir="build/cython", nthreads=JOBS, compiler_directives=DIRECTIVES),
        options={"build_ext": {"parallel": JOBS}},
    )
