"""Runs clang-tidy on everything that a build folder compiles, and through that on every header."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Another compiler's precompiled header is of no use, and every source includes what it needs.
IGNORED_FLAGS = re.compile(r"-Winvalid-pch|-include \S+cmake_pch\S+|-o \S+|-c \S+")
ENTRY_POINT = re.compile(r"^int main\(|LLVMFuzzerTestOneInput", re.MULTILINE)
INCLUDE = re.compile(r"^#include .+$", re.MULTILINE)


@dataclass
class Unit:
    source: Path
    flags: list[str]


def read_units(build: Path) -> list[Unit]:
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {e["file"]: e["command"] for e in entries}
    return [
        Unit(Path(file), shlex.split(IGNORED_FLAGS.sub("", command))[1:])
        for file, command in commands.items()
        if not re.search("cmake_pch|/_deps/|/joined/(?!all)", file)
    ]


def join(programs: list[Unit], target: Path) -> Unit:
    """One unit for a folder's programs, each in a namespace. Most of the time goes to headers."""
    lines = [line for p in programs for line in INCLUDE.findall(p.source.read_text())]
    for i, program in enumerate(programs):
        lines += [f"#define LLVMFuzzerTestOneInput fuzz_{i}", f"namespace program_{i} {{"]
        lines += [f'#include "{program.source}"', "}", "#undef LLVMFuzzerTestOneInput"]
    target.parent.mkdir(exist_ok=True)
    target.write_text("\n".join(lines) + "\n")
    flags = [flag for program in programs for flag in program.flags]
    return Unit(target, [*flags, f"-I{programs[0].source.parent}", "-Wno-return-type"])


def join_programs(units: list[Unit], build: Path) -> list[Unit]:
    folders: dict[Path, list[Unit]] = defaultdict(list)
    others: list[Unit] = []
    for unit in units:
        is_program = ENTRY_POINT.search(unit.source.read_text())
        (folders[unit.source.parent] if is_program else others).append(unit)
    joined = [
        join(programs, build / "tidy" / f"{folder.name}.cpp") if programs[1:] else programs[0]
        for folder, programs in folders.items()
    ]
    return joined + others


def check(unit: Unit, program: str) -> bool:
    command = [program, "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(unit.source), "--"]
    result = subprocess.run(command + unit.flags, capture_output=True, text=True, check=False)
    print(f"{'FAILED' if result.returncode else 'clean'}: {unit.source}", flush=True)
    if result.returncode:
        print(result.stdout, result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder with compile_commands.json")
    parser.add_argument("--only", default="", help="check only files whose path matches this")
    parser.add_argument("--clang-tidy", default="clang-tidy-19")
    args = parser.parse_args()
    units = [unit for unit in read_units(args.build) if re.search(args.only, str(unit.source))]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = join_programs(units, args.build.resolve())
        results = list(pool.map(lambda unit: check(unit, args.clang_tidy), jobs))
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
