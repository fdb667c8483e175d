"""The benchmark's medians as tables and a chart."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from contenders import PEERS

# By the name of the figure, and then of the contender.
Figures = dict[str, dict[str, float]]

SERVING = {
    "small": "CPU a call, small reply (µs)",
    "large": "CPU a call, 6 kB reply (µs)",
    "start": "GitHub, start to a full list (CPU ms)",
    "memory": "GitHub, peak memory (MiB)",
}


@dataclass(frozen=True)
class Target:
    measure: str
    ours: float
    against: str
    theirs: float
    bound: float
    more_is_better: bool = False

    @property
    def is_met(self) -> bool:
        return (self.ours / self.theirs >= self.bound) == self.more_is_better


def targets(figures: Figures) -> Iterator[Target]:
    def versus(measure: str, figure: str, ours: str, others: Iterable[str], bound: float) -> Target:
        best = min(others, key=figures[figure].__getitem__)
        return Target(measure, figures[figure][ours], best, figures[figure][best], bound)

    if "small" in figures:
        yield versus(SERVING["small"], "small", "mcpgen", ["floor"], 1.15)
        for figure, bound in {"small": 0.3, "large": 0.6, "start": 0.06, "memory": 0.1}.items():
            yield versus(SERVING[figure], figure, "mcpgen", PEERS, bound)
        yield versus("GitHub, start in search mode (CPU ms)", "start", "mcpgen in search mode", PEERS, 0.015)
        rates = figures["rate"]
        rival = max((who for who in rates if who.startswith("rmcp-openapi")), key=rates.__getitem__)
        yield Target("Calls a second over HTTP", rates["mcpgen"], rival, rates[rival], 2, more_is_better=True)
        yield versus("Their p99 (ms)", "p99", "mcpgen", [rival], 1)
        yield versus("CPU a call with 12,000 tools (µs)", "scale", "12,000 tools", ["19 tools"], 1.1)
        yield versus("Generating for GitHub (s)", "pull", "mcpgen", ["openapi-mcp-generator"], 1)
    if "wait" in figures:
        waits = figures["wait"]
        yield Target("A script that makes one call (ms)", waits["script"], "the call and 10 ms", waits["call"] + 10, 1)
    if "cold" in figures:
        yield versus("Cold release build of Petstore's crate (CPU s)", "cold", "petstore", ["0.1"], 1)
        yield versus("Then that of GitHub's generated code (CPU s)", "cold", "generated code", ["petstore"], 1 / 3)
        yield versus("Its rebuild after editing a tool (s)", "rebuild", "github", ["petstore"], 2)


def tables(figures: Figures) -> str:
    def row(it: Target) -> list[str]:
        goal = f"{'≥' if it.more_is_better else '≤'} {it.bound:.3g}{'' if it.is_met else ', **missed**'}"
        return [it.measure, _short(it.ours), f"{_short(it.theirs)} ({it.against})", f"{it.ours / it.theirs:.3g}", goal]

    def side_by_side(columns: dict[str, str]) -> str:
        rows = figures.get(next(iter(columns)), {})
        cells = [[who, *(_short(figures[name].get(who)) for name in columns)] for who in rows]
        return _table(["", *columns.values()], cells)

    journal = {"write": "A write (µs)", "write cpu": "Our CPU (µs)", "rate": "Writes a second", "p99": "p99 (ms)"}
    builds = [
        [f"{name}, {who}", _short(it)]
        for name in ("count", "size", "wait", "loaded cpu")
        for who, it in figures.get(name, {}).items()
    ]
    return "\n\n".join(
        [
            _table(["Measure", "mcpgen", "Against", "Ratio", "Target"], map(row, targets(figures))),
            side_by_side(SERVING),
            side_by_side(journal),
            _table(["Other figures", ""], builds),
        ]
    )


def chart(figures: Figures) -> str:
    """A panel of bars for each figure of SERVING."""
    shapes = []
    for panel, (name, title) in enumerate(item for item in SERVING.items() if item[0] in figures):
        left, top = 16 + panel % 2 * 440, 28 + panel // 2 * 150
        values = {who: figures[name][who] for who in ("mcpgen", *PEERS)}
        shapes.append(f'<text x="{left}" y="{top}" font-weight="bold">{title}</text>')
        for line, (who, value) in enumerate(values.items(), start=1):
            y, width = top + line * 21, value / max(values.values()) * 170
            colour = "#2457d6" if who == "mcpgen" else "#b4bac4"
            shapes.append(f'<text x="{left + 190}" y="{y}" text-anchor="end">{who}</text>')
            shapes.append(f'<rect x="{left + 198}" y="{y - 11}" width="{width:.1f}" height="14" fill="{colour}"/>')
            shapes.append(f'<text x="{left + 204 + width:.1f}" y="{y}">{_short(value)}</text>')
    frame = 'xmlns="http://www.w3.org/2000/svg" viewBox="0 0 896 304" font-family="sans-serif" font-size="12"'
    return "\n".join([f"<svg {frame}>", '<rect width="896" height="304" fill="white"/>', *shapes, "</svg>\n"])


def _short(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [head, ["---"] * len(head), *rows])
