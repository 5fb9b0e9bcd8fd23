"""Checks that each file which must repeat the version has that of weft/core/version.hpp."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HEADER = ROOT / "include" / "weft" / "core" / "version.hpp"
NUMBER = r"(\d+\.\d+\.\d+)"
# The recipe and the port must know the version before they have the sources.
COPIES = {
    "include/weft/backend/cpu/build_info.hpp": rf'own_build_info\{{"{NUMBER}"',
    "packaging/conan/conanfile.py": rf'version = "{NUMBER}"',
    "packaging/vcpkg/weft/vcpkg.json": rf'"version": "{NUMBER}"',
    "docs/installing.md": rf"\bweft[-/]{NUMBER}",
    "CHANGELOG.md": rf"(?s)\A.*?\n## {NUMBER}",
}


def stale_copies(version: str) -> Iterator[str]:
    for name, pattern in COPIES.items():
        found = set(re.findall(pattern, (ROOT / name).read_text(encoding="utf-8")))
        if found != {version}:
            stated = ", ".join(sorted(found)) or "no version"
            yield f"{name} has {stated}, but {HEADER.name} has {version}"


def main() -> int:
    numbers = re.findall(r"#define WEFT_VERSION_\w+ (\d+)", HEADER.read_text(encoding="utf-8"))
    faults = list(stale_copies(".".join(numbers)))
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
