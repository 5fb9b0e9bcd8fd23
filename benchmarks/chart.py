"""Draws the results of peers/compare.py or compare_models.py as an SVG chart of relative speeds."""

import argparse
import json
from pathlib import Path

FAMILIES = {
    "weft": ("weft", "#0b6e4f"),
    "jax": ("JAX", "#7a9cc6"),
    "torch": ("PyTorch", "#e09f7d"),
    "tensorflow": ("TensorFlow", "#c9b458"),
    "onnxruntime": ("ONNX Runtime", "#9d8bb0"),
}
LETTER, LENGTH, BAR, TOP = 6, 480, 12, 58


def label(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{text}</text>'


def bar(x: float, y: float, length: float, colour: str) -> str:
    return (
        f'<rect x="{x:.0f}" y="{y:.0f}" width="{length:.0f}" height="{BAR - 2}" fill="{colour}"/>'
    )


def chart(step_us: dict[str, dict[str, float]]) -> str:
    """A family is as fast as its fastest mode."""
    left = 32 + LETTER * max(map(len, step_us))
    shapes = [label(left, 18, "Steps a second as a share of the fastest; longer is better")]
    present = {name.split("-")[0] for times in step_us.values() for name in times}
    families = {family: style for family, style in FAMILIES.items() if family in present}
    for i, (name, colour) in enumerate(families.values()):
        x = left + 110 * i
        shapes += [bar(x, 31, BAR, colour), label(x + 18, 40, name)]
    y = TOP
    for workload, times in step_us.items():
        bars = [
            (min(times.values()) / min(own), colour)
            for family, (_, colour) in families.items()
            if (own := [us for name, us in times.items() if name.startswith(family)])
        ]
        shapes.append(label(left - 10, y + len(bars) * BAR / 2 + 3, workload, "end"))
        for share, colour in bars:
            shapes.append(bar(left, y, LENGTH * share, colour))
            shapes.append(label(left + LENGTH * share + 5, y + BAR - 3, f"{share:.0%}"))
            y += BAR
        y += BAR
    size = f'width="{left + LENGTH + 50}" height="{y}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="11">'
    )
    return "\n".join([head, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the file of their --json")
    parser.add_argument("chart", type=Path)
    args = parser.parse_args()
    args.chart.write_text(chart(json.loads(args.results.read_text())["step_us"]))


if __name__ == "__main__":
    main()
