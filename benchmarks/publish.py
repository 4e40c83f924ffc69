"""Usage: publish.py FIGURES.json

Writes the output of `mycudart bench --json` into docs/performance.md, as tables and charts.
"""
import json
import re
import sys
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parent.parent / "docs"

# Rows that say little to a user. The JSON keeps them.
LEFT_OUT = r".* CPUs?$|1 B |64 KiB |4 GiB |.*1,000 fat|cuda(Get|Set|StreamIs|Func|Event)|Occupancy"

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


def as_speed_up(row: Row) -> Row:
    low, high = row["interval"]
    return {**row, "group": row["group"].removeprefix("fast: "), "ratio": 1 / row["ratio"],
            "interval": (1 / high, 1 / low)}


def table(rows: list[Row], contenders: dict[str, str], ratio: str, digits: int) -> str:
    lines = [f"| Work | {' | '.join(contenders.values())} | {ratio} | 95% interval |",
             f"|---|{'--:|' * len(contenders)}--:|---|"]
    group = None
    for row in rows:
        if row["group"] != group:
            group = row["group"]
            lines.append(f"| **{group[0].upper()}{group[1:]}** |{' |' * (len(contenders) + 2)}")
        low, high = row["interval"]
        cells = [row["name"].replace("<<<>>>", "`<<<>>>`"),
                 *(figure(row, contender) for contender in contenders),
                 f"{row['ratio']:.{digits}f}", f"{low:.2f} to {high:.2f}"]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def chart(rows: list[Row], names: list[str], title: str, better: str, file: str) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "mycudart", "font.size": 8})
    canvas, axes = plt.subplots(figsize=(8, 1 + len(rows) / 6), layout="constrained")
    axes.barh(names, [row["ratio"] for row in rows], color="#2a7f62")
    axes.hlines(names, *zip(*(row["interval"] for row in rows)), color="black", linewidth=0.8)
    axes.axvline(1, color="#8a8a8a", linewidth=0.8)
    axes.set_ylim(len(rows), -1)
    axes.set_title(title)
    axes.set_xlabel(f"{better} is better. Lines are 95% intervals.")
    canvas.savefig(DOCS / file, metadata={"Date": None})


def fill_in(section: str, content: str) -> None:
    page = DOCS / "performance.md"
    text = re.sub(rf"(?<=<!-- publish.py: {section} -->\n).*?(?=\n<!-- end -->)",
                  lambda _: content, page.read_text(encoding="utf-8"), count=1, flags=re.S)
    page.write_text(text, encoding="utf-8")


def main() -> None:
    report = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    card = report["card"].removeprefix("NVIDIA ")
    rows = [row for row in report["rows"] if row["ratio"] is not None]
    fast = [as_speed_up(row) for row in rows if row["group"].startswith("fast: ")]
    real = [row for row in fast if row["group"] == "real programs"]
    chart(real, [row["name"] for row in real], f"Times as fast under --fast, on an {card}",
          "Longer", "fast.svg")
    fill_in("fast", table(fast, {"ours": "`--fast`", "nvidia": "NVIDIA's"}, "Times as fast", 2))
    rest = [row for row in rows if not row["group"].startswith(("fast: ", "batching"))
            and not re.match(LEFT_OUT, row["name"])]
    chart(rest, [f"{row['group']}: {row['name']}" for row in rest],
          f"Ours as a part of NVIDIA's, on an {card}", "Shorter", "performance.svg")
    fill_in("rest", table(rest, {"ours": "Ours", "nvidia": "NVIDIA's", "driver": "Driver"},
                          "Ratio", 3))


if __name__ == "__main__":
    main()
