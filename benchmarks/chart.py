"""Draws the results of peers/compare.py as an SVG chart of each family's speed beside weft's."""

import argparse
import json
from pathlib import Path

FAMILIES = {"weft": "#0b6e4f", "jax": "#7a9cc6", "torch": "#e09f7d", "tensorflow": "#c9b458"}
NAMES = {"weft": "weft", "jax": "JAX", "torch": "PyTorch", "tensorflow": "TensorFlow"}
LEFT, LENGTH, BAR, TOP = 80, 480, 12, 58


def label(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{text}</text>'


def bar(x: float, y: float, length: float, colour: str) -> str:
    return (
        f'<rect x="{x:.0f}" y="{y:.0f}" width="{length:.0f}" height="{BAR - 2}" fill="{colour}"/>'
    )


def chart(step_us: dict[str, dict[str, float]]) -> str:
    """A family is as fast as its fastest mode."""
    shapes = [label(LEFT, 18, "Steps a second as a share of the fastest; longer is better")]
    for i, (family, colour) in enumerate(FAMILIES.items()):
        x = LEFT + 110 * i
        shapes += [bar(x, 31, BAR, colour), label(x + 18, 40, NAMES[family])]
    y = TOP
    for workload, times in step_us.items():
        shapes.append(label(LEFT - 10, y + 2 * BAR + 3, workload, "end"))
        for family, colour in FAMILIES.items():
            best = min((us for name, us in times.items() if name.startswith(family)), default=None)
            share = min(times.values()) / best if best else 0
            shapes.append(bar(LEFT, y, LENGTH * share, colour))
            shapes.append(label(LEFT + LENGTH * share + 5, y + BAR - 3, f"{share:.0%}"))
            y += BAR
        y += BAR
    size = f'width="{LEFT + LENGTH + 50}" height="{y}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="11">'
    )
    return "\n".join([head, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the file of compare.py's --json")
    parser.add_argument("chart", type=Path)
    args = parser.parse_args()
    args.chart.write_text(chart(json.loads(args.results.read_text())["step_us"]))


if __name__ == "__main__":
    main()
