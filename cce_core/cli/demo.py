"""`cce-core demo`"""

import argparse

import cce_core as cce
from cce_core.cli.build import explanation_fields
from cce_core.cli.kernels import EXAMPLES
from cce_core.cli.options import add_output
from cce_core.cli.output import check_output, verdict_fields, verdict_line, write_json, write_text

SUMMARY = "compile a bundled RMS norm for the Ascend 910B, check it against its loops, and give its modelled time"

_EXAMPLE, _TARGET = "example:rms_norm", "ascend910b"
_TYPICAL_ROWS, _CHECKED_ROWS = 4096, 53  # a prime leaves a tail, and this one gives every core some work


def configure(parser: argparse.ArgumentParser) -> None:
    add_output(parser)


def run(options: argparse.Namespace) -> int:
    check_output(options.output, [EXAMPLES[_EXAMPLE]])
    kernel, loops = cce.load(EXAMPLES[_EXAMPLE]), EXAMPLES[_EXAMPLE].read_text("utf-8")
    built = cce.compile(kernel, _TARGET, {"rows": _TYPICAL_ROWS})
    verdict, explanation = cce.verify(kernel, built, {"rows": _CHECKED_ROWS}), built.explain()
    if options.json:
        texts = {"loops": loops, "ir": str(built), "source": built.source}
        write_json(options, verdict_fields(verdict) | texts | explanation_fields(explanation))
    else:
        command = f"cce-core compile {_EXAMPLE} --target {_TARGET} --param rows={_TYPICAL_ROWS}"
        sections = [
            f"== RMS norm in bfloat16, as plain loops\n{loops}",
            f"== Compiled for the Ascend 910B\n{explanation.summary}",
            f"== Simulated on {_CHECKED_ROWS} rows, checked for races, and compared with the loops\n"
            + verdict_line(verdict),
            f"For its {len(built.source.splitlines())} lines of CCE C: {command}\nFor the rest: cce-core --help",
        ]
        write_text(options, "\n\n".join(section.rstrip() for section in sections))
    return 0 if verdict.ok else 1
