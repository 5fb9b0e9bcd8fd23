"""Checks that every header compiles alone and without warnings, in a fraction of the plain time.

Each header is a clang submodule, which sees only the weft headers that it includes and yet is
parsed only once. libstdc++ cannot be split like that, so foreign names are looked up as text.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from amalgamate import SOURCE, closure
from check_includes import COMMENT_OR_LITERAL, INCLUDE

FOREIGN_NAME = re.compile(r"\b(?:std|xt|xsimd|hana)::(\w+)")
FLAGS = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only", "-fmodules"]
FLAGS += ["-fno-implicit-module-maps", "-Xclang", "-fmodules-local-submodule-visibility"]
FLAGS += [
    "-Wno-c++17-extensions"
]  # in a module, clang 19 forgets that C++20 has hexadecimal floats


@dataclass
class ForeignHeader:
    path: Path
    words: set[str]
    included: set[str]


def preprocess(compiler: list[str], name: str) -> ForeignHeader:
    command, source = [*compiler, "-E", "-"], f"#include <{name}>"
    text = subprocess.check_output(command, input=source, text=True)
    files = [Path(file) for file in re.findall(r'^# 1 "([^<].*)" 1', text, re.MULTILINE)]
    return ForeignHeader(files[0], set(re.findall(r"\w+", text)), {file.name for file in files})


def cpp_includes(text: str) -> set[str]:
    """Those of other libraries. C headers are left to the compiler, which sees them as they are."""
    names = INCLUDE.findall(text)
    # These share their own includes with xsimd, and so must be in its module.
    intrinsics = {name for name in names if name.endswith("mmintrin.h")}
    return intrinsics | {n for n in names if not n.startswith("weft/") and not n.endswith(".h")}


def missing_names(headers: dict[str, str], foreign: dict[str, ForeignHeader]) -> Iterator[str]:
    for header, text in headers.items():
        seen = [foreign[name] for name in cpp_includes("".join(closure(header, {}).values()))]
        for name in sorted(set(FOREIGN_NAME.findall(COMMENT_OR_LITERAL.sub("", text)))):
            # A class with a header of its own name is often declared elsewhere, but not defined.
            if not any(name in (f.included if name in foreign else f.words) for f in seen):
                yield f"{header} uses {name}, but includes no header that has it"


def compiles(compiler: list[str], headers: list[str], foreign: list[Path]) -> bool:
    lines = ["module foreign [system] {", *(f'header "{path}"' for path in foreign), "export * }"]
    lines += ["module weft {"]
    lines += [f'module h{i} {{ header "{SOURCE / h}" export * }}' for i, h in enumerate(headers)]
    with tempfile.TemporaryDirectory() as scratch:
        module_map = Path(scratch) / "module.modulemap"
        module_map.write_text("\n".join([*lines, "}"]))
        flags = [*FLAGS, f"-fmodule-map-file={module_map}", f"-fmodules-cache-path={scratch}"]
        source = "#include <weft/weft.hpp>"  # any one header has its whole module built
        return subprocess.run([*compiler, *flags, "-"], input=source, text=True).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", help="where the dependencies' headers are")
    parser.add_argument("--clang", default="clang++-19")
    args = parser.parse_args()
    compiler = [args.clang, "-x", "c++", "-std=c++20", "-DOMPI_SKIP_MPICXX", f"-I{SOURCE}"]
    # Header-only, each header and its bodies include each other, which modules cannot.
    compiler += ["-DWEFT_COMPILED", "-DWEFT_COMPILED_MODELS"]
    compiler += [f"-isystem{Path(folder).resolve()}" for folder in args.folders]

    paths = sorted(SOURCE.rglob("*.*"))
    headers = {path.relative_to(SOURCE).as_posix(): path.read_text("utf-8") for path in paths}
    names = sorted(cpp_includes("".join(headers.values())))
    foreign = {name: preprocess(compiler, name) for name in names}
    faults = list(missing_names(headers, foreign))
    for fault in faults:
        print(fault, file=sys.stderr)
    if not compiles(compiler, list(headers), [f.path for f in foreign.values()]) or faults:
        return 1
    print(f"{len(headers)} headers compile alone")
    return 0


if __name__ == "__main__":
    sys.exit(main())
