"""`cce-core build`"""

import argparse
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import cce_core as cce
from cce_core.building.explaining import BuiltExplanation
from cce_core.cli.kernels import built, read_kernel, verdict_on
from cce_core.cli.options import add_building, add_check, add_kernel, add_output
from cce_core.cli.output import write_checked

SUMMARY = "make a whole CCE C kernel, with addresses and synchronisation, of loops as they are written"


def _explanation(kernel: cce.Built, params: dict[str, float]) -> BuiltExplanation:
    """It is of use even where the kernel has no price. What was compiled knows its parameters already."""
    if not kernel._decisions.schedules and all(each.name in params for each in kernel.params):
        with suppress(cce.LimitError):
            return kernel.explain(params)
    return kernel.explain()


def _timeline(kernel: cce.Built, params: dict[str, float]) -> dict[str, Any]:
    return cce.timeline(kernel, {**kernel._decisions.params, **params})


_FORMS: dict[str, Callable[[cce.Built, dict[str, float]], str]] = {
    "c": lambda kernel, _: kernel.source,
    "ir": lambda kernel, _: str(kernel),
    "launch": lambda kernel, _: kernel.launch_json,
    "explain": lambda kernel, params: str(_explanation(kernel, params)),
    "timeline": lambda kernel, params: json.dumps(_timeline(kernel, params)),
}


def add_forms(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--emit",
        choices=_FORMS,
        default="c",
        help="CCE C (the default), the kernel dialect, what a launcher needs as JSON, the schedule with its modelled"
        " time and all that was given up, or a Chrome trace for Perfetto",
    )


def configure(parser: argparse.ArgumentParser) -> None:
    add_kernel(parser)
    add_output(parser)
    add_forms(parser)
    add_building(parser)
    add_check(parser)


def explanation_fields(explanation: BuiltExplanation) -> dict[str, Any]:
    cost = vars(explanation.estimate) if explanation.estimate else dict.fromkeys(("cycles", "latency", "by_class"))
    return cost | {
        "params": dict(explanation.params),
        "schedules": [each and asdict(each) for each in explanation.schedules],
        "double_buffer": explanation.decisions.double_buffer,
        "busiest_pipe": explanation.busiest_pipe,
        "roofline_ratio": explanation.roofline_ratio,
        "notes": explanation.notes,
    }


def deliver(kernel: cce.Kernel, result: cce.Built, options: argparse.Namespace) -> int:
    verdict = verdict_on(kernel, result, options) if options.check else None
    params = dict(options.param)
    if not options.json:
        return write_checked(options, _FORMS[options.emit](result, params), verdict)
    explanation = _explanation(result, params)
    report = {"kernel": kernel.name, "target": options.target, "source": result.source, "ir": str(result)}
    report_of_form: dict[str, Any] = {"launch": result.launch}
    if options.emit == "timeline":
        report_of_form["timeline"] = _timeline(result, params)
    elif options.emit == "explain":
        report_of_form["statements"] = [asdict(each) for each in explanation]
    return write_checked(options, report | explanation_fields(explanation) | report_of_form, verdict)


def run(options: argparse.Namespace) -> int:
    kernel = read_kernel(options)
    return deliver(kernel, built(kernel, options), options)
