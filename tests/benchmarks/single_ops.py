"""Times host/time_ops.cc, built on Lazuli and on libtorch, and sums up the ratios by family."""

import argparse
import csv
import dataclasses
import math
import statistics
import tempfile

from host_programs import build_on_libtorch, output_lines
from table import Table

# There are some 2,000 cases, so each gets only this share of the usual time.
TIME_SHARE = 0.01
SLOW = 0.8


@dataclasses.dataclass(frozen=True)
class Case:
    form: str
    family: str
    op: str
    dtype: str


@dataclasses.dataclass(order=True)
class Timing:
    us: float
    checksum: float


def _measure(options: argparse.Namespace) -> tuple[dict[Case, Timing], ...]:
    """The best round of libtorch and of Lazuli."""
    programs = (build_on_libtorch("ops", options), options.build / "bin" / "ops_benchmark")
    sides: tuple[dict[Case, Timing], ...] = ({}, {})
    with tempfile.TemporaryDirectory() as folder:
        for number in range(options.rounds):
            for form in output_lines([programs[1]], folder):
                for program, best in zip(programs, sides, strict=True):
                    tuned = best is sides[0] and number % 2 == 1
                    for line in output_lines(
                        [program, form, str(options.seconds * TIME_SHARE)], folder, tuned
                    ):
                        family, op, dtype, us, checksum = line.split("\t")
                        case, timing = Case(form, family, op, dtype), Timing(float(us), float(checksum))
                        best[case] = min(best.get(case, timing), timing)
    return sides


def _summary(ratios: list[float]) -> str:
    slow = sum(ratio < SLOW for ratio in ratios)
    return f"{statistics.geometric_mean(ratios):.2f}" + (f" ({slow})" if slow else "")


def single_ops_table(options: argparse.Namespace) -> Table:
    theirs, ours = _measure(options)
    ratios = {case: theirs[case].us / ours[case].us for case in theirs}
    forms = list(dict.fromkeys(case.form for case in ratios))
    table = Table("ops", ["Family", "Cases", *(f"`{form}`" for form in forms), "Worst"])
    families = dict.fromkeys(case.family for case in ratios)
    for label, chosen in [*((family, {family}) for family in families), ("**All**", set(families))]:
        row = {case: ratio for case, ratio in ratios.items() if case.family in chosen}
        by_form = [_summary([ratio for case, ratio in row.items() if case.form == form]) for form in forms]
        table.rows.append([label, f"{len(row):,}", *by_form, f"{min(row.values()):.2f}"])
    for case in ratios:
        tolerance = 1e-2 if case.dtype == "bf16" else 1e-4
        if case.family != "random" and not math.isclose(
            ours[case].checksum, theirs[case].checksum, rel_tol=tolerance
        ):
            table.failures.append(f"{case}: the result differs from libtorch's")
    with (options.folder / "ops.csv").open("w", newline="") as file:
        rows = [
            (*dataclasses.astuple(case), theirs[case].us, ours[case].us)
            for case in sorted(ratios, key=lambda c: ratios[c])
        ]
        csv.writer(file).writerows([("form", "family", "op", "dtype", "libtorch_us", "lazuli_us"), *rows])
    return table
