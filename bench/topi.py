"""TOPI's operators at a large size on the 910B: modelled time over the roofline. Name some to see their kernels."""

import statistics
import sys

import cce_core as cce
from tests.topi_operators import OPERATORS


def main(names: list[str]) -> None:
    ratios = []
    print("| Operator | Microseconds | Ratio | Busiest pipe |\n| --- | ---: | ---: | --- |")
    for name in names or OPERATORS:
        kernel = cce.from_tvm(OPERATORS[name].function(OPERATORS[name].large)[0], name)
        report = cce.compile(kernel, "ascend910b").explain()
        if report.estimate and report.roofline_ratio:
            ratios.append(report.roofline_ratio)
            print(f"| {name} | {report.estimate.microseconds:.0f} | {ratios[-1]:.2f} | {report.busiest_pipe} |")
        else:
            print(f"| {name} | | | {report.notes[0]} |")
        if names:
            print(kernel, report.summary, sep="\n")
    print(f"\ngeometric mean of {len(ratios)}: {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main(sys.argv[1:])
