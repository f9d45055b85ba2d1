"""The peer: Huawei's release build of EmitInsn, timed on this machine by the script that comes with the corpus."""

import functools
import json
import subprocess
import sys

from tests.corpus import ROOT


@functools.cache
def akg_seconds() -> dict[str, float]:
    """CPU seconds for each kernel that AKG lowers, best of three."""
    command = [sys.executable, str(ROOT / "peers" / "akg_time.py"), str(ROOT / "kernels")]
    return json.loads(subprocess.run(command, check=True, capture_output=True, text=True).stdout)
