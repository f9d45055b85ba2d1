"""What the tests of the command share."""

from pathlib import Path

import cce_core as cce
from cce_core.cli.kernels import EXAMPLES

STATIC, DYNAMIC, PLAIN = "example:add_relu", "example:row_sums", "example:rms_norm"
KERNEL = cce.load(EXAMPLES[STATIC])
TEXT, LOWERED = EXAMPLES[STATIC].read_text(), str(cce.lower(KERNEL))
WRONG = LOWERED.replace("0.5h", "0.25h")
ROOT = Path(__file__).parents[1]


def saved(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return name
