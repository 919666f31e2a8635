"""Turns times into ratios and tables. A ratio above 1 is in Lazuli's favour."""

import statistics

from measure import PEERS, Results
from table import Table, figure
from workload import WORKLOADS

# The groups of the headline. The huge ratios of `latency` would flatter it.
THROUGHPUT_GROUPS = ["views", "indexing", "fusion", "models"]
MAIN_GROUPS = [*THROUGHPUT_GROUPS, "latency"]
# A longer table lists only the workloads that a peer wins.
MOST_ROWS = 100


def failures(name: str, results: Results) -> list[str]:
    rows = {system: figures.get(name, {}) for system, figures in results.items()}
    return [f"{name}: {system}: {row['error']}" for system, row in rows.items() if "error" in row]


def speedups(names: list[str], results: Results) -> dict[str, float]:
    """The fastest peer's time over Lazuli's, for each workload that no system failed."""
    return {
        name: min(results[peer][name]["us"] for peer in PEERS if name in results[peer])
        / results["lazuli"][name]["us"]
        for name in names
        if not failures(name, results)
    }


def workload_table(title: str, names: list[str], results: Results) -> Table:
    systems = {"xla": "XLA", "inductor": "Inductor", "eager": "Eager", "lazuli": "Lazuli"}
    times = [f"{label}, µs" for label in systems.values()]
    table = Table(title, ["Workload", *times, "Faster", "XLA compile, ms", "Lazuli compile, ms"])
    ratios = speedups(names, results)
    for name in names:
        row = {system: results[system].get(name, {}) for system in systems}
        table.failures += failures(name, results)
        if len(names) > MOST_ROWS and ratios.get(name, 0) >= 1:
            continue
        table.rows.append(
            [
                f"`{name}`",
                *(figure(figures.get("us")) for figures in row.values()),
                f"{ratios[name]:.2f}" if name in ratios else "failed",
                *(figure(row[system].get("compile_ms")) for system in ("xla", "lazuli")),
            ]
        )
    table.add_totals("Faster", ratios.values())
    return table


def summary_table(names: list[str], results: Results) -> Table:
    """Of workloads of the main groups."""
    table = Table("summary", ["Lazuli is better by", "Geometric mean", "Worst"])
    ratios = speedups(names, results)

    def add(label: str, values: list[float]) -> None:
        if values:
            table.rows.append([label, f"{statistics.geometric_mean(values):.2f}", f"{min(values):.2f}"])

    def of_groups(*groups: str) -> list[float]:
        return [ratio for name, ratio in ratios.items() if WORKLOADS[name].group in groups]

    for group in THROUGHPUT_GROUPS:
        add(group.capitalize(), of_groups(group))
    together = of_groups(*THROUGHPUT_GROUPS)
    add(f"**These {len(together)} workloads together**", together)
    add("Latency", of_groups("latency"))

    xla, ours = results["xla"], results["lazuli"]
    add("Compile time, beside XLA", [xla[name]["compile_ms"] / ours[name]["compile_ms"] for name in ratios])
    xla_bytes, our_bytes = (sum(system[name]["scratch_bytes"] for name in ratios) for system in (xla, ours))
    table.rows.append(["Temporary memory in all, beside XLA", f"{xla_bytes / max(our_bytes, 1):.2f}", ""])
    return table
