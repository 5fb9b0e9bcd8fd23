"""Writes single_include/weft/weft.hpp from include/, or with --check tells whether it is stale."""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TARGET = ROOT / "single_include" / "weft" / "weft.hpp"
OWN_INCLUDE = re.compile(r'#include "(weft/.+)"')


def expand(header: str, seen: set[str]) -> Iterator[str]:
    """The lines of a header, with each of weft's headers in place of its first #include."""
    if header in seen:
        return
    seen.add(header)
    yield f"// ---- {header}"
    for line in (ROOT / "include" / header).read_text(encoding="utf-8").splitlines():
        if match := OWN_INCLUDE.fullmatch(line):
            yield from expand(match[1], seen)
        elif line != "#pragma once":
            yield line


def amalgamate() -> str:
    licence = (ROOT / "LICENSE").read_text(encoding="utf-8").splitlines()
    lines = [
        "// Generated from include/ by scripts/amalgamate.py. Edit the headers there.",
        "//",
        *(f"// {line}".rstrip() for line in licence),
        "#pragma once",
        *expand("weft/weft.hpp", set()),
    ]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the header is stale")
    text = amalgamate()
    if not parser.parse_args().check:
        TARGET.parent.mkdir(parents=True, exist_ok=True)
        TARGET.write_text(text, encoding="utf-8", newline="\n")
    elif not TARGET.is_file() or TARGET.read_text(encoding="utf-8") != text:
        print(f"{TARGET} is stale: run python3 scripts/amalgamate.py", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
