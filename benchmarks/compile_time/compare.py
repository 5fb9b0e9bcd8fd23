"""Compiles one training program on weft and on libtorch, and prints what that takes."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
COMPILER = ["g++", "-std=c++20", "-O2", "-march=native", "-pthread"]


def compile_once(source: str, flags: list[str]) -> float:
    """Prints a line of figures, and gives the seconds of CPU time."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "output"
        child = subprocess.Popen([*COMPILER, str(HERE / source), "-o", str(output), *flags])
        _, status, usage = os.wait4(child.pid, 0)
        if status != 0:
            sys.exit(f"{source} did not compile")
        seconds = usage.ru_utime + usage.ru_stime
        size = "" if "-c" in flags else f", {output.stat().st_size / 1e6:.2f} MB stripped"
        print(f"{source}: {seconds:.1f} s, {usage.ru_maxrss / 1024**2:.2f} GiB{size}", flush=True)
        return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deps", type=Path, required=True, help="the prefix that has xtensor")
    parser.add_argument("--torch", type=Path, required=True, help="the prefix that has libtorch")
    args = parser.parse_args()
    ours = compile_once(
        "weft_mlp.cpp", [f"-I{HERE.parent.parent}/include", f"-isystem{args.deps}/include", "-s"]
    )
    api = f"-isystem{args.torch}/include/torch/csrc/api/include"
    theirs = compile_once("torch_mlp.cpp", [f"-isystem{args.torch}/include", api, "-c"])
    print(f"weft takes {ours / theirs:.2f} times as long")


if __name__ == "__main__":
    main()
