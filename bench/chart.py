#!/usr/bin/env python3
"""Draws the benchmark's headline table, from a file or standard input, as an SVG chart of speeds beside NVBLAS's."""

import fileinput
import math
import re
import sys
from html import escape

ROW = re.compile(r"^(\w+:\S+) +([\d.]+) [GC]PU +([\d.]+) +([\d.]+) ", re.MULTILINE)
WIDTH, LABELS, TOP, PITCH, NOTES = 760, 190, 56, 27, 100
BARS = {"blaslift": "#1f6feb", "NVBLAS": "#8c959f", "OpenBLAS": "#d4a72c"}
FONT = 'font-family="sans-serif" font-size="13"'


def bar(x: float, y: float, length: float, thickness: int, colour: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{length:.1f}" height="{thickness}" fill="{colour}"/>'


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{attributes}>{escape(words)}</text>'


def draw(output: str) -> list[str]:
    rows = [(case, float(ours), float(cpu), float(peer)) for case, ours, cpu, peer in ROW.findall(output)]
    if not rows:
        sys.exit("chart.py: found no row of the benchmark's with all three times")
    mean = math.prod(peer / ours for _, ours, _, peer in rows) ** (1 / len(rows))
    unit = (WIDTH - LABELS - NOTES) / max(peer / min(times) for _, *times, peer in rows)
    height = TOP + PITCH * len(rows) + 4
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" {FONT}>',
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(10, 20, f"From host memory, {mean:.1f} times as fast as NVBLAS (geometric mean)", ' font-weight="bold"'),
    ]
    for index, (name, colour) in enumerate(BARS.items()):
        left = LABELS + 110 * index
        lines += [bar(left, 33, 12, 12, colour), text(left + 17, 44, name)]
    for index, (case, ours, cpu, peer) in enumerate(rows):
        top = TOP + PITCH * index
        lines.append(text(LABELS - 8, top + 15, case.replace(":", " "), ' text-anchor="end"'))
        for offset, time, colour in zip((0, 12, 17), (ours, peer, cpu), BARS.values(), strict=True):
            lines.append(bar(LABELS, top + offset, unit * peer / time, 5 if offset else 12, colour))
        lines.append(text(LABELS + unit * peer / ours + 6, top + 11, f"{peer / ours:.1f}x, {ours:.3g} ms"))
    return [*lines, "</svg>"]


if __name__ == "__main__":
    with fileinput.input() as output:
        print(*draw("".join(output)), sep="\n")
