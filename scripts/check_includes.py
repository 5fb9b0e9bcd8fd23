"""Checks that headers keep to the design's layers, and <weft/weft.hpp> to its limits."""

import ctypes
import re
import sys
from collections.abc import Iterator

from amalgamate import ROOT, SOURCE, closure, closure_with_bodies

INCLUDE = re.compile(r'^\s*#\s*include\s*[<"](.+)[>"]', re.MULTILINE)
# Standard C++ headers have no extension.
PORTABLE_HEADER = re.compile(r"\w+|(xsimd|xtensor|boost/hana)/.+|(\w+intrin|stddef|stdint)\.h")
COMMENT_OR_LITERAL = re.compile(r"""//.*|/\*[\s\S]*?\*/|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])'""")
# What a header does only if the system has it.
GUARDED = re.compile(r"#ifdef MADV_\w+[\s\S]*?#endif")
FREE_CALL = re.compile(r"(?<![\w.:>])(::)?(\w+)\(")
# A name that follows a type, or a lambda's capture.
DECLARED = re.compile(r"(?:\b(?!return|else|throw|do\b)\w+|\S[>&*]) (\w+)(?=[(){,;]| =)|(\w+) = ")
SLOW_HEADER = re.compile(
    r"regex|random|thread|future|chrono|filesystem|ranges|[if]o?stream|xtensor/(?!containers/xarray).+"
)
MOST_DECLARED_LINES = 19_000


def folder_order() -> list[str]:
    """The folders as the table of docs/architecture.md lists them."""
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    table = page.split("## Folders")[1].split("\n## ")[0]
    cells = re.findall(r"^\|(.+?)\|", table, re.MULTILINE)
    return [folder for cell in cells for folder in re.findall(r"`(\w+)/`", cell)]


def broken_layers() -> Iterator[str]:
    order = folder_order()
    for folder in sorted(path for path in (SOURCE / "weft").iterdir() if path.is_dir()):
        if folder.name not in order:
            yield f"weft/{folder.name}/ is not in the table of docs/architecture.md"
            continue
        allowed = tuple(f"weft/{name}/" for name in order[: order.index(folder.name) + 1])
        for path in sorted(folder.rglob("*.*")):
            for included in INCLUDE.findall(path.read_text(encoding="utf-8")):
                is_ours = included.startswith(("weft/", "."))
                if is_ours and not included.startswith(allowed) and folder.name != order[-1]:
                    yield f"{path.relative_to(SOURCE)} includes {included}, of a later layer"


def posix_uses() -> Iterator[str]:
    """Standard headers leak POSIX names, so calls count as well. weft writes ISO C with `std::`."""
    headers = closure_with_bodies("weft/weft.hpp")
    c_library = ctypes.CDLL("libc.so.6")
    code = {header: COMMENT_OR_LITERAL.sub("", text) for header, text in headers.items()}
    own = {name for text in code.values() for names in DECLARED.findall(text) for name in names}
    for header, text in headers.items():
        for included in INCLUDE.findall(text):
            is_optional = f"__has_include(<{included}>)" in text
            if not is_optional and not PORTABLE_HEADER.fullmatch(included):
                yield f"{header} includes {included}, which is not portable"
        for is_global, name in sorted(set(FREE_CALL.findall(GUARDED.sub("", code[header])))):
            if (is_global or name not in own) and hasattr(c_library, name):
                yield f"{header} calls the C library's {name}; use standard C++"


def over_budget() -> Iterator[str]:
    """Parsing is most of what a program on the compiled library waits for."""
    headers = closure("weft/weft.hpp", {})
    for header, text in headers.items():
        for included in INCLUDE.findall(text):
            if SLOW_HEADER.fullmatch(included):
                yield f"{header} includes {included}, which belongs in an .ipp file"
    lines = sum(len(text.splitlines()) for text in headers.values())
    if lines > MOST_DECLARED_LINES:
        yield f"<weft/weft.hpp> declares {lines} lines, of {MOST_DECLARED_LINES} allowed"


def missing_rewrites() -> Iterator[str]:
    """Ops only declare their rewrites, so a header-only program fails to link without them."""
    tops = [f"weft/{path.name}" for path in sorted((SOURCE / "weft").glob("*.hpp"))]
    for top in [*tops, "weft/graph_def/freeze.hpp"]:
        headers = closure_with_bodies(top)
        if "weft/graph/elementwise.hpp" in headers and "weft/rewrites/rewrites.hpp" not in headers:
            yield f"{top} has ops, but does not include weft/rewrites/rewrites.hpp"


def main() -> int:
    faults = [*broken_layers(), *posix_uses(), *over_budget(), *missing_rewrites()]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
