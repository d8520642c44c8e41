"""Draws the table of `bench.compare` as it stands in docs/performance.md. Usage: python -m bench.chart"""

import math
import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
ROW = re.compile(r"^\| ([^|]+) \| [\d.]+ \| [\d.]+ \| ([\d.]+) \| (\d+)(, missed)? \|$", re.M)
WIDTH, LABELS, TENFOLD, LINE, TOP = 800, 280, 210, 22, 56


def x_of(ratio: float) -> int:
    return LABELS + round(TENFOLD * math.log10(ratio))


def text(x: int, y: int, words: str, anchor: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{words}</text>'


def bar(y: int, label: str, ratio: float, target: int, is_missed: bool) -> list[str]:
    colour = "#e8a04c" if is_missed else "#6aa7d9"
    return [
        text(LABELS - 8, y + 12, label, "end"),
        f'<rect x="{LABELS}" y="{y}" width="{x_of(ratio) - LABELS}" height="15" fill="{colour}"/>',
        f'<path d="M{x_of(target)} {y - 2}v19" stroke="#000" stroke-width="2"/>',
        text(x_of(max(ratio, target)) + 6, y + 12, f"{ratio:g}", "start"),
    ]


def main() -> None:
    [table] = [it for it in (DOCS / "performance.md").read_text().split("\n\n") if "| Peer / Tenuto |" in it]
    rows = ROW.findall(table)
    height = TOP + LINE * len(rows) + 6
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" style="font: 13px sans-serif">',
        f'<rect width="{WIDTH}" height="{height}" fill="#fff"/>',
        text(WIDTH // 2, 20, "The peer's cost as a multiple of Tenuto's. A black mark is the target.", "middle"),
    ]
    for ratio in [1, 10, 100]:
        parts.append(text(x_of(ratio), TOP - 12, str(ratio), "middle"))
        parts.append(f'<path d="M{x_of(ratio)} {TOP - 6}V{height - 6}" stroke="#ccc"/>')
    for number, (label, ratio, target, missed) in enumerate(rows):
        parts += bar(TOP + LINE * number, label, float(ratio), int(target), bool(missed))
    (DOCS / "images/peer.svg").write_text("\n".join([*parts, "</svg>\n"]))


if __name__ == "__main__":
    main()
