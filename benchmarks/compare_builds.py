"""Runs two builds of weft_bench in turns, and prints the speed of the second over the first's."""

import argparse
import json
import statistics
import subprocess

WORKLOADS = ["tiny", "softmax", "mlp", "cnn", "lstm", "subpixel", "fused", "infer"]


def step_time(program: str, workload: str, args: argparse.Namespace) -> float:
    options = [
        "--workload",
        workload,
        "--threads",
        str(args.threads),
        "--seconds",
        str(args.seconds),
    ]
    return float(json.loads(subprocess.check_output([program, *options]))["step_us"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs=2, metavar="weft_bench")
    parser.add_argument("--workloads", nargs="+", default=WORKLOADS)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--pairs", type=int, default=15)
    parser.add_argument("--seconds", type=float, default=0.15, help="the timed part of each run")
    args = parser.parse_args()
    for workload in args.workloads:
        ratios = []
        for pair in range(args.pairs):
            # Each goes first in half of the pairs, so that a drift of the machine cancels.
            order = (0, 1) if pair % 2 == 0 else (1, 0)
            times = {i: step_time(args.programs[i], workload, args) for i in order}
            ratios.append(times[0] / times[1])
        low, median, high = statistics.quantiles(ratios, n=4)
        print(f"{workload}: {median:.3f} (quartiles {low:.2f} and {high:.2f})", flush=True)


if __name__ == "__main__":
    main()
