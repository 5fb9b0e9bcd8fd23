"""Runs clang-tidy on everything that a build folder compiles, and through that on every header."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Another compiler's precompiled header is of no use, and every source includes what it needs.
PRECOMPILED = re.compile(r"-Winvalid-pch|-include \S+cmake_pch\S+|-o \S+|-c \S+")


def check(entry: dict[str, str], program: str) -> bool:
    flags = shlex.split(PRECOMPILED.sub("", entry["command"]))[1:]
    command = [program, "--quiet", f"--config-file={ROOT / '.clang-tidy'}", entry["file"]]
    result = subprocess.run([*command, "--", *flags], capture_output=True, text=True, check=False)
    print(f"{'FAILED' if result.returncode else 'clean'}: {entry['file']}", flush=True)
    if result.returncode:
        print(result.stdout, result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder with compile_commands.json")
    parser.add_argument("--only", default="", help="check only files whose path contains this")
    parser.add_argument("--clang-tidy", default="clang-tidy-19")
    args = parser.parse_args()
    entries = {
        entry["file"]: entry
        for entry in json.loads((args.build / "compile_commands.json").read_text())
        if args.only in entry["file"] and not re.search("cmake_pch|/_deps/", entry["file"])
    }
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda entry: check(entry, args.clang_tidy), entries.values()))
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
