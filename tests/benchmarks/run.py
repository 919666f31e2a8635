"""Times Lazuli beside XLA:CPU, TorchInductor, PyTorch eager and libtorch, and checks its results."""

import argparse
import pathlib
import sys

from chart import draw_chart
from host_loops import host_loops_table
from long_graphs import long_graphs_table
from measure import measure
from message_passing.compare import message_passing_table
from report import MAIN_GROUPS, speedups, summary_table, workload_table
from single_ops import single_ops_table
from symbolic_sizes import symbolic_table
from table import Table
from workload import WORKLOADS
from workloads import GROUPS

ROOT = pathlib.Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs" / "performance.md"
CHART = ROOT / "docs" / "images" / "speed.svg"
# The groups that are measured in a way of their own.
OTHER_GROUPS = {
    "loops": host_loops_table,
    "ops": single_ops_table,
    "symbolic": symbolic_table,
    "message_passing": message_passing_table,
    "long_graphs": long_graphs_table,
}
ALL_GROUPS = [*GROUPS, *OTHER_GROUPS]


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return int(text)


def absolute(text: str) -> pathlib.Path:
    return pathlib.Path(text).expanduser().resolve()


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tools/dev bench", description=__doc__)
    add = parser.add_argument
    add("only", nargs="*", metavar="GROUP|WORKLOAD", help=f"default: all of {', '.join(ALL_GROUPS)}")
    add("--seed", type=int, default=0, help="if not 0, moves each size of a workload by up to a third")
    add("--shrink", type=positive, default=1, help="divides each size of a workload")
    add("--loop-factor", type=float, default=1, help="multiplies each size in the group `loops`")
    add("--seconds", type=float, default=0.4, help="of timing, for each workload in each round")
    add("--rounds", type=positive, default=2)
    add("--without", action="append", choices=["inductor", "eager"], default=[], help="leaves out a peer")
    add("--reuse-peers", action="store_true", help="for tuning: keeps the peers' last programs and times")
    add("--write-docs", action="store_true", help="puts the results into docs/performance.md and its chart")
    add("--build", type=absolute, default=ROOT / "build", help="the build to time")
    add("--folder", type=absolute, help="for programs and inputs (default: under BUILD/benchmarks)")
    add("--peers-folder", type=absolute, default="~/.cache/lazuli-peers", help="default: %(default)s")
    options = parser.parse_intermixed_args()
    options.only = options.only or ALL_GROUPS
    if unknown := set(options.only) - {*ALL_GROUPS, *WORKLOADS}:
        parser.error(f"no group or workload is named {', '.join(sorted(unknown))}")
    is_standard = (options.seed, options.shrink, options.loop_factor) == (0, 1, 1)
    if options.write_docs and not (is_standard and set(options.only) <= set(ALL_GROUPS)):
        parser.error("--write-docs takes whole groups at their listed sizes")
    if options.write_docs and 0 < len(set(MAIN_GROUPS) & set(options.only)) < len(MAIN_GROUPS):
        parser.error(f"--write-docs takes all or none of {', '.join(MAIN_GROUPS)}: they share the summary")
    options.folder = options.folder or options.build / "benchmarks" / f"{options.seed}-{options.shrink}"
    return options


def main() -> int:
    options = parse_options()
    options.folder.mkdir(parents=True, exist_ok=True)
    chosen = [work for work in WORKLOADS.values() if {work.name, work.group} & set(options.only)]
    by_group = {group: [work.name for work in chosen if work.group == group] for group in GROUPS}
    main_names = [name for group in MAIN_GROUPS for name in by_group[group]]
    tables: list[Table] = []

    def show(table: Table) -> None:
        tables.append(table)
        print(f"{table.name}\n\n{table.markdown()}\n", *table.failures, sep="\n", flush=True)

    results = measure([work.name for work in chosen], options) if chosen else {}
    for group, names in by_group.items():
        if names:
            show(workload_table(group, names, results))
    if main_names:
        show(summary_table(main_names, results))
    for group, make_table in OTHER_GROUPS.items():
        if group in options.only:
            show(make_table(options))
    print(f"programs and inputs: {options.folder}")

    if any(table.failures for table in tables):
        return 1
    if options.write_docs:
        for table in tables:
            table.write_into(PAGE)
        if main_names:
            draw_chart(speedups(main_names, results), CHART)
    return 0


if __name__ == "__main__":
    sys.exit(main())
