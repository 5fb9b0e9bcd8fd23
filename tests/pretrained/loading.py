"""Compares the time and memory that weft and ONNX Runtime take to load and run each model.

Each figure is the least of several fresh processes, on one thread, with the file in the page cache.
An output "next_x" is the next run's input "x", so a decoder's cache grows from run to run.
Only the memory is checked, since times vary.
"""

import argparse
import multiprocessing
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime

MOST_PEAK_OVER_WEIGHTS = 1.3
ROUNDS, RUNS = 3, 21


class Cost(NamedTuple):
    load_seconds: float
    load_bytes: float
    first_run_seconds: float
    run_seconds: float
    run_bytes: float


def peak_bytes() -> int:
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def onnx_runtime_cost(stem: Path) -> Cost:
    inputs = dict(np.load(stem.with_suffix(".inputs.npz")))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    before, start = peak_bytes(), time.perf_counter()
    session = onnxruntime.InferenceSession(stem.with_suffix(".onnx"), options)
    load_seconds, load_bytes = time.perf_counter() - start, peak_bytes() - before
    names, runs = [output.name for output in session.get_outputs()], []
    for _ in range(RUNS):
        start = time.perf_counter()
        outputs = dict(zip(names, session.run(names, inputs)))
        runs.append(time.perf_counter() - start)
        inputs = {name: outputs.get(f"next_{name}", array) for name, array in inputs.items()}
    return Cost(load_seconds, load_bytes, runs[0], statistics.median(runs), peak_bytes() - before)


def both_costs(program: Path, stem: Path) -> tuple[Cost, Cost]:
    printed = subprocess.check_output([str(program), str(stem), str(RUNS)], text=True)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return Cost(*map(float, printed.split())), process.submit(onnx_runtime_cost, stem).result()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    print(
        "model               library       load s  peak/weights  first run s   run s  peak/weights"
    )
    fits = True
    for inputs in sorted(args.folder.glob("*.inputs.npz")):
        stem = inputs.with_suffix("").with_suffix("")
        weights = sum(file.stat().st_size for file in args.folder.glob(f"{stem.name}.onnx*"))
        rounds = [both_costs(args.program, stem) for _ in range(ROUNDS)]
        ours, theirs = (Cost(*least) for least in np.min(rounds, axis=0))
        for library, cost in (("weft", ours), ("ONNX Runtime", theirs)):
            loading = f"{cost.load_seconds:8.3f}{cost.load_bytes / weights:14.2f}"
            running = f"{cost.first_run_seconds:13.3f}{cost.run_seconds:8.4f}"
            print(f"{stem.name:20}{library:12}{loading}{running}{cost.run_bytes / weights:14.2f}")
        fits = fits and ours.load_bytes <= MOST_PEAK_OVER_WEIGHTS * weights
        fits = fits and ours.run_bytes <= theirs.run_bytes
    return 0 if fits else 1


if __name__ == "__main__":
    sys.exit(main())
