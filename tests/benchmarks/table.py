"""A table of results, for the terminal and for the docs."""

import dataclasses
import pathlib
import re
import statistics
from collections.abc import Iterable

import tabulate


@dataclasses.dataclass
class Table:
    name: str
    header: list[str]
    rows: list[list[str]] = dataclasses.field(default_factory=list)
    labels: int = 1  # The columns before the numbers.
    failures: list[str] = dataclasses.field(default_factory=list)

    def markdown(self) -> str:
        alignment = ["left"] * self.labels + ["right"] * (len(self.header) - self.labels)
        return tabulate.tabulate(self.rows, self.header, "pipe", disable_numparse=True, colalign=alignment)

    def add_totals(self, column: str, ratios: Iterable[float]) -> None:
        """Adds the geometric mean and the worst of a column's ratios, of which the larger are the better."""
        if ratios := list(ratios):
            for label, value in (
                ("Geometric mean", statistics.geometric_mean(ratios)),
                ("Worst", min(ratios)),
            ):
                cells = {self.header[0]: f"**{label}**", column: f"**{value:.2f}**"}
                self.rows.append([cells.get(title, "") for title in self.header])

    def write_into(self, page: pathlib.Path) -> None:
        """Replaces what stands between the lines `<!-- table NAME -->` and `<!-- end -->`."""
        start = f"<!-- table {self.name} -->\n"
        place = re.compile(rf"^{start}.*?(?=^<!-- end -->$)", re.MULTILINE | re.DOTALL)
        text, count = place.subn(
            lambda _: f"{start}\n{self.markdown()}\n\n", page.read_text(encoding="utf-8")
        )
        if count != 1:
            raise ValueError(f"{page} has {count} places for the table {self.name}; it must have one")
        page.write_text(text, encoding="utf-8")


def figure(value: float | None) -> str:
    """About three digits, or all of a whole part."""
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
