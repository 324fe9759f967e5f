"""Turns the JSON lines of compare.py into a Markdown table and a plot."""

import argparse
import json
import re
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

Record = dict[str, Any]
EXTRA_COLUMNS = ("tuned", "prepacked")
TICKS = (0.1, 0.25, 0.5, 0.7, 1, 1.5, 2, 3, 4, 6, 10, 20, 40, 100)
GROUP = ("suite", "type", "layout", "threads")


def ratio(record: Record, column: str = "ours") -> float:
    return float(record["us"]["peer"] / record["us"][column])


def _groups(records: Iterable[Record], keys: Sequence[str]) -> dict[tuple[Any, ...], list[Record]]:
    groups: dict[tuple[Any, ...], list[Record]] = {}
    for record in records:
        groups.setdefault(tuple(record.get(key) for key in keys), []).append(record)
    return groups


def _markdown(rows: list[dict[str, Any]]) -> str:
    """Leaves out the columns that are empty throughout."""
    names = [name for name in rows[0] if any(row[name] for row in rows)]
    cells = [names, ["---"] * len(names), *([row[name] or "" for name in names] for row in rows)]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in cells)


def _mean_ratio(records: list[Record], column: str) -> str:
    ratios = [ratio(record, column) for record in records if column in record["us"]]
    return f"{statistics.geometric_mean(ratios):.2f}" if ratios else ""


def _floor_share(records: list[Record]) -> str:
    return f"{statistics.geometric_mean(r['floor_us'] / r['us']['ours'] for r in records):.0%}"


def _summary_row(records: list[Record]) -> dict[str, Any]:
    worst = min(records, key=ratio)
    return {
        **{key: worst.get(key) for key in GROUP},
        "lines": len(records),
        "peer / ours": _mean_ratio(records, "ours"),
        **{column: _mean_ratio(records, column) for column in EXTRA_COLUMNS},
        "worst line": f"{ratio(worst):.2f} ({worst['layer']}, {worst['pass']})",
        "share of floor": _floor_share(records),
    }


def _line_row(record: Record) -> dict[str, Any]:
    return {
        **{key: record.get(key) for key in (*GROUP, "layer", "pass", "solver")},
        "ours µs": f"{record['us']['ours']:.1f}",
        "peer µs": f"{record['us']['peer']:.1f}",
        "peer / ours": _mean_ratio([record], "ours"),
        **{column: _mean_ratio([record], column) for column in EXTRA_COLUMNS},
        "share of floor": _floor_share([record]),
    }


def summary(records: list[Record]) -> str:
    """The machine, each suite's geometric mean, and every line that has no figure."""
    machines = dict.fromkeys(r["machine"] for r in records if "machine" in r)
    timed = [r for r in records if "us" in r]
    parts = list(machines)
    if timed:
        parts.append(_markdown([_summary_row(group) for group in _groups(timed, GROUP).values()]))
    for problem in ("error", "skipped"):
        keys = (*GROUP, "layer", "pass", problem)
        if rows := [{key: r.get(key) for key in keys} for r in records if problem in r]:
            parts.append(_markdown(rows))
    return "\n\n".join(parts)


def table(records: list[Record]) -> str:
    lines = [_line_row(record) for record in records if "us" in record]
    return summary(records) + (f"\n\n{_markdown(lines)}\n" if lines else "\n")


def plot(records: list[Record], path: Path) -> None:
    """A bar for each suite's geometric mean, with a dot for each of its lines."""
    from matplotlib.figure import Figure  # noqa: PLC0415 (the table needs no Matplotlib)

    timed = [r for r in records if "us" in r]
    varying = [key for key in ("type", "threads") if len(_groups(timed, [key])) > 1]
    rows = _groups(timed, ["suite", *varying])
    layouts = list(dict.fromkeys(r["layout"] for r in timed))
    figure = Figure(figsize=(8, 1.4 + 0.3 * len(rows) * len(layouts)), layout="constrained")
    axes, height = figure.subplots(), 0.8 / len(layouts)
    bars: dict[str, Any] = {}
    for row, members in enumerate(rows.values()):
        for (layout,), lines in _groups(members, ["layout"]).items():
            index, ratios = layouts.index(layout), [ratio(line) for line in lines]
            y, mean = row - 0.4 + (index + 0.5) * height, statistics.geometric_mean(ratios)
            bars[layout] = axes.barh(y, mean - 1, height * 0.9, 1, color=f"C{index}", alpha=0.55)
            axes.plot(ratios, [y] * len(ratios), ".", color="0.2", markersize=4)
            axes.text(1.01, y, f"{mean:.2f}", va="center", transform=axes.get_yaxis_transform())
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xscale("log", base=2)
    low, high = axes.get_xlim()
    ticks = [tick for tick in TICKS if low <= tick <= high]
    axes.set_xticks(ticks, map(str, ticks))
    axes.set_yticks(range(len(rows)), [", ".join(map(str, key)) for key in rows])
    axes.invert_yaxis()
    axes.set_xlabel("the peer's time over anywave's (bar: geometric mean; dot: one line)")
    axes.set_title(next((r["machine"] for r in records if "machine" in r), ""), fontsize=8)
    figure.legend(list(bars.values()), list(bars), loc="outside lower center", ncols=3)
    figure.savefig(path, dpi=120)


def write(records: list[Record], stem: Path) -> None:
    Path(f"{stem}.md").write_text(table(records), encoding="utf-8")
    if any("us" in record for record in records):
        plot(records, Path(f"{stem}.png"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="written by compare.py")
    parser.add_argument("-o", "--output", type=Path, help="write OUTPUT.md and OUTPUT.png")
    parser.add_argument("--match", default="", help="only layers whose names match this pattern")
    arguments = parser.parse_args()
    lines = [line for file in arguments.files for line in file.read_text().splitlines()]
    records = [
        record
        for record in map(json.loads, lines)
        if "machine" in record or re.search(arguments.match, record.get("layer", ""))
    ]
    print(summary(records))
    if arguments.output:
        write(records, arguments.output)


if __name__ == "__main__":
    main()
