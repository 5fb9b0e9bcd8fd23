"""Compiles training programs on weft, in each mode, and on libtorch, and prints what that takes."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve().parent
COMPILER = ["g++", "-std=c++20", "-O2", "-march=native", "-pthread"]


def compile_once(source: Path, flags: list[str], output: Path) -> tuple[float, float]:
    """Gives the seconds of CPU time, and the GiB of memory."""
    child = subprocess.Popen([*COMPILER, *flags, "-c", str(source), "-o", str(output)])
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"{source} did not compile")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024**2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deps", type=Path, required=True, help="the prefix that has xtensor")
    parser.add_argument("--torch", type=Path, required=True, help="the prefix that has libtorch")
    parser.add_argument("--programs", nargs="+", default=["weft_mlp.cpp", "weft_large.cpp"])
    parser.add_argument("--rounds", type=int, default=3, help="each figure is their median")
    args = parser.parse_args()
    api = args.torch / "include/torch/csrc/api/include"
    torch = [f"-isystem{args.torch}/include", f"-isystem{api}"]
    header_only = [f"-I{HERE.parent.parent}/include", f"-isystem{args.deps}/include"]
    compiled = [*header_only, "-DWEFT_COMPILED"]

    with tempfile.TemporaryDirectory() as name:
        header, output = Path(name) / "precompiled.hpp", Path(name) / "output.o"
        header.write_text("#include <weft/weft.hpp>\n")
        compile_once(header, compiled, Path(f"{header}.gch"))
        precompiled = [*compiled, "-Werror=invalid-pch", "-include", str(header)]

        modes = {"compiled": compiled, "precompiled": precompiled, "header-only": header_only}
        builds = {"libtorch": (HERE / "torch_mlp.cpp", torch)}
        for program in args.programs:
            builds |= {f"{program}, {mode}": (HERE / program, modes[mode]) for mode in modes}
        rounds = [
            {label: compile_once(*build, output) for label, build in builds.items()}
            for _ in range(args.rounds)
        ]

    for label in builds:
        seconds = median(costs[label][0] for costs in rounds)
        memory = median(costs[label][1] for costs in rounds)
        ratio = median(costs[label][0] / costs["libtorch"][0] for costs in rounds)
        print(f"{label}: {seconds:.1f} s, {memory:.2f} GiB, {ratio:.3f} of libtorch's time")


if __name__ == "__main__":
    main()
