"""Usage: publish.py FIGURES.json

Writes the output of `mycudart bench --json` into docs/performance.md, as a table and a chart.
"""
import json
import re
import sys
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parent.parent / "docs"

Row = dict[str, Any]


def figure(row: Row, contender: str) -> str:
    value: float | None = row[contender]
    if value is None:
        return ""
    if row["unit"] == "bytes":
        return f"{value / 2**20:.1f} MiB"
    if value >= 1e6:
        return f"{value / 1e6:,.1f} ms"
    return f"{value / 1e3:.0f} µs" if value >= 1e5 else f"{value:,.0f} ns"


def table(rows: list[Row]) -> str:
    lines = ["| Work | Ours | NVIDIA's | Driver | Ratio | 95% interval |",
             "|---|--:|--:|--:|--:|---|"]
    group = None
    for row in rows:
        if row["group"] != group:
            group = row["group"]
            lines.append(f"| **{group[0].upper()}{group[1:]}** | | | | | |")
        low, high = row["interval"]
        cells = [row["name"].replace("<<<>>>", "`<<<>>>`"),
                 *(figure(row, contender) for contender in ("ours", "nvidia", "driver")),
                 f"{row['ratio']:.3f}", f"{low:.2f} to {high:.2f}"]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def chart(rows: list[Row], card: str) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "mycudart", "font.size": 8})
    canvas, axes = plt.subplots(figsize=(8, 1 + len(rows) / 6), layout="constrained")
    names = [f"{row['group']}: {row['name']}" for row in rows]
    axes.barh(names, [row["ratio"] for row in rows], color="#2a7f62")
    axes.hlines(names, *zip(*(row["interval"] for row in rows)), color="black", linewidth=0.8)
    axes.axvline(1, color="#8a8a8a", linewidth=0.8)
    axes.set_ylim(len(rows), -1)
    axes.set_title(f"Ours as a part of NVIDIA's, on an {card.removeprefix('NVIDIA ')}")
    axes.set_xlabel("Shorter is better. Lines are 95% intervals.")
    canvas.savefig(DOCS / "performance.svg", metadata={"Date": None})


def main() -> None:
    report = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    rows = [row for row in report["rows"] if row["ratio"] is not None]
    chart(rows, report["card"])
    page = DOCS / "performance.md"
    text = re.sub(r"(?<=<!-- publish.py -->\n).*(?=\n<!-- end -->)", lambda _: table(rows),
                  page.read_text(encoding="utf-8"), flags=re.S)
    page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
