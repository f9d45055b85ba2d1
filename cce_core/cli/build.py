"""`cce-core build`"""

import argparse
import json
from collections.abc import Callable

import cce_core as cce
from cce_core.cli.kernels import built, cost_of, read_kernel, verdict_on
from cce_core.cli.options import add_building, add_check, add_kernel, add_output
from cce_core.cli.output import write_checked

SUMMARY = "make a whole CCE C kernel, with addresses and synchronisation"

_FORMS: dict[str, Callable[[cce.Built, dict[str, float]], str]] = {
    "c": lambda kernel, _: kernel.source,
    "ir": lambda kernel, _: str(kernel),
    "launch": lambda kernel, _: kernel.launch_json,
    "timeline": lambda kernel, params: json.dumps(cce.timeline(kernel, params)),
}


def configure(parser: argparse.ArgumentParser) -> None:
    add_kernel(parser)
    add_output(parser)
    parser.add_argument(
        "--emit",
        choices=_FORMS,
        default="c",
        help="CCE C (the default), the kernel dialect, what a launcher needs as JSON, or a Chrome trace for Perfetto",
    )
    add_building(parser)
    add_check(parser)


def run(options: argparse.Namespace) -> int:
    kernel = read_kernel(options)
    result = built(kernel, options)
    verdict = verdict_on(kernel, result, options) if options.check else None
    params = dict(options.param)
    if not options.json:
        return write_checked(options, _FORMS[options.emit](result, params), verdict)
    report = {"kernel": kernel.name, "target": options.target, "source": result.source, "ir": str(result)}
    timeline = {"timeline": cce.timeline(result, params)} if options.emit == "timeline" else {}
    return write_checked(options, report | {"launch": result.launch} | cost_of(result, options) | timeline, verdict)
