"""Runs clang-tidy on everything that a build folder compiles, and through that on every header."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Another compiler's precompiled header is of no use, and every source includes what it needs.
IGNORED_FLAGS = re.compile(r"-Winvalid-pch|-include \S+cmake_pch\S+|-o \S+|-c \S+|-Wa,\S+")
ENTRY_POINT = re.compile(r"^int main\(|LLVMFuzzerTestOneInput", re.MULTILINE)
NAMED_NAMESPACE = re.compile(r"^namespace [\w:]+ \{", re.MULTILINE)
INCLUDE = re.compile(r"^#include (\S+)", re.MULTILINE)


@dataclass
class Unit:
    source: Path
    flags: list[str]


def flags_of(command: str, folder: str) -> list[str]:
    """For Windows, CMake puts some into a file, which it names from the command's folder."""
    return shlex.split(IGNORED_FLAGS.sub("", command).replace(" @", f" @{folder}/"))[1:]


def read_units(build: Path) -> list[Unit]:
    entries = json.loads((build / "compile_commands.json").read_text())
    by_file = {entry["file"]: entry for entry in entries}
    return [
        Unit(Path(file), flags_of(entry["command"], entry["directory"]))
        for file, entry in by_file.items()
        if not re.search("cmake_pch|/_deps/|/joined/(?!all)", file)
    ]


def is_joinable(text: str) -> bool:
    """A program that adds to a namespace of its headers cannot be put into another."""
    return bool(ENTRY_POINT.search(text)) and not NAMED_NAMESPACE.search(text)


def includes_of(unit: Unit) -> list[str]:
    """A unit's includes, with a full path for each file that lies beside it."""
    names = INCLUDE.findall(unit.source.read_text())
    paths = (unit.source.parent / name.strip('"') for name in names)
    return [f'"{path}"' if path.is_file() else name for name, path in zip(names, paths)]


def join_programs(units: list[Unit], target: Path) -> list[Unit]:
    """Makes one unit of the programs, each in a namespace, since most of the time goes to weft."""
    programs = [unit for unit in units if is_joinable(unit.source.read_text())]
    if not programs:
        return units
    included = [name for program in programs for name in includes_of(program)]
    lines = [f"#include {name}" for name in included if not name.endswith('.cpp"')]
    for i, program in enumerate(programs):
        lines += [f"#define LLVMFuzzerTestOneInput fuzz_{i}", f"namespace program_{i} {{"]
        lines += [f'#include "{program.source}"', "}", "#undef LLVMFuzzerTestOneInput"]
    target.write_text("\n".join(lines) + "\n")
    flags = [flag for program in programs for flag in program.flags]
    others = [unit for unit in units if unit not in programs and f'"{unit.source}"' not in included]
    return [Unit(target, [*flags, "-march=native", "-Wno-return-type"]), *others]


def check(unit: Unit, program: str) -> bool:
    command = [program, "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(unit.source), "--"]
    start = time.monotonic()
    result = subprocess.run(command + unit.flags, capture_output=True, text=True, check=False)
    verdict = "FAILED" if result.returncode else "clean"
    print(f"{verdict}: {unit.source} ({time.monotonic() - start:.0f} s)", flush=True)
    if result.returncode:
        print(result.stdout, result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder with compile_commands.json")
    parser.add_argument("--only", default="", help="check only files whose path matches this")
    parser.add_argument("--clang-tidy", default="clang-tidy-22")
    parser.add_argument("--flag", action="append", default=[], help="another one for the compiler")
    args = parser.parse_args()
    units = [unit for unit in read_units(args.build) if re.search(args.only, str(unit.source))]
    for unit in units:
        unit.flags += args.flag
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = join_programs(units, args.build.resolve() / "programs.cpp")
        results = list(pool.map(lambda unit: check(unit, args.clang_tidy), jobs))
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
