"""Draws each workload's speed beside its fastest peer."""

import pathlib
import statistics

import matplotlib
from matplotlib.figure import Figure

from report import THROUGHPUT_GROUPS
from workload import WORKLOADS


def draw_chart(speedups: dict[str, float], path: pathlib.Path) -> None:
    # Text stays text, and equal figures give an equal file.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "lazuli", "font.size": 9})
    figure = Figure(figsize=(8, 6.5), layout="constrained")
    axes = figure.subplots()
    for group in THROUGHPUT_GROUPS:
        names = sorted((n for n in speedups if WORKLOADS[n].group == group), key=speedups.get, reverse=True)
        ratios = [speedups[name] for name in names]
        label = f"{group}: {statistics.geometric_mean(ratios):.2f}×"
        # Bars start at 1, where the two are equally fast.
        bars = axes.barh(names, [ratio - 1 for ratio in ratios], left=1, label=label)
        axes.bar_label(bars, [f"{ratio:.2f}×" for ratio in ratios], padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.use_sticky_edges = False
    axes.margins(x=0.12, y=0.01)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title("Lazuli's speed over the fastest of XLA:CPU, TorchInductor and PyTorch eager")
    figure.legend(
        title="Geometric means", loc="outside lower center", ncols=len(THROUGHPUT_GROUPS), frameon=False
    )
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, metadata={"Date": None})
