"""Compiles training programs on weft, in each mode, and on libtorch, and prints what that takes."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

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

        theirs, memory = compile_once(HERE / "torch_mlp.cpp", torch, output)
        print(f"torch_mlp.cpp: {theirs:.1f} s, {memory:.2f} GiB", flush=True)
        modes = {"compiled": compiled, "precompiled": precompiled, "header-only": header_only}
        for program in args.programs:
            for mode, flags in modes.items():
                ours, memory = compile_once(HERE / program, flags, output)
                figures = f"{ours:.1f} s, {memory:.2f} GiB, {ours / theirs:.3f} of libtorch's time"
                print(f"{program}, {mode}: {figures}", flush=True)


if __name__ == "__main__":
    main()
