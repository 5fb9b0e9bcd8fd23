"""Checks that headers keep to the design's layers, and <weft/weft.hpp> to its limits."""

import ctypes
import re
import sys
from collections.abc import Iterator

from amalgamate import HIDE_MACROS, RESTORE_MACROS, ROOT, SOURCE, closure, closure_with_bodies

INCLUDE = re.compile(r'^\s*#\s*include\s*[<"](.+)[>"]', re.MULTILINE)
# Standard C++ headers have no extension.
CORE_HEADER = re.compile(r"\w+|(xsimd|xtensor|boost/hana|weft)/.+|(\w*intrin|stddef|stdint)\.h")
OPTIONAL_LIBRARY = re.compile(
    r"(Eigen|unsupported|nlohmann|unicode)/.+|(zlib|zip|png|jpeglib|jerror|mpi)\.h"
)
COMMENT_OR_LITERAL = re.compile(
    r"""R"\([\s\S]*?\)"|//.*|/\*[\s\S]*?\*/|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])'"""
)
FREE_CALL = re.compile(r"(?<![\w.:>])(::)?(\w+)\(")
# A name that follows a type, or a lambda's capture.
DECLARED = re.compile(r"(?:\b(?!return|else|throw|do\b)\w+|\S[>&*]) (\w+)(?=[(){,;]| =)|(\w+) = ")
SLOW_HEADER = re.compile(
    r"regex|random|thread|future|chrono|filesystem|ranges|[if]o?stream|xtensor/(?!containers/xarray).+"
)
# The parameters of a template template parameter, which stands in another template's list.
TEMPLATE_PARAMETER = re.compile(r"[<,]\s*template\s*<((?:[^<>]|<[^<>]*>)*)>")
UNCONSTRAINED = re.compile(r"\s*(class|typename|auto|bool|int|std::size_t|Dim)\b")
MOST_DECLARED_LINES = 18_800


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


def system_calls() -> Iterator[str]:
    """Standard headers leak POSIX names, so calls count as well. weft writes ISO C with `std::`."""
    paths = sorted(path.relative_to(SOURCE).as_posix() for path in SOURCE.rglob("*.*"))
    headers = {path: (SOURCE / path).read_text(encoding="utf-8") for path in paths}
    core = closure_with_bodies("weft/weft.hpp")
    c_library = ctypes.CDLL("libc.so.6")
    code = {header: COMMENT_OR_LITERAL.sub("", text) for header, text in headers.items()}
    own = {name for text in code.values() for names in DECLARED.findall(text) for name in names}
    own.add("setjmp")  # a macro of ISO C, and so not in `std`
    for header, text in headers.items():
        if header.startswith("weft/system/"):
            continue
        for included in INCLUDE.findall(text):
            is_optional = header not in core and OPTIONAL_LIBRARY.fullmatch(included)
            if not is_optional and not CORE_HEADER.fullmatch(included):
                yield f"{header} includes {included}, which is for system/ or an opt-in part"
        for is_global, name in sorted(set(FREE_CALL.findall(code[header]))):
            if (is_global or name not in own) and hasattr(c_library, name):
                yield f"{header} calls the C library's {name}; use standard C++ or weft/system/"


def exposed_to_macros() -> Iterator[str]:
    """A program may include any header that the manual names after <windows.h>."""
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    manual = "".join(page.read_text(encoding="utf-8") for page in pages)
    for header in sorted(set(re.findall(r"<(weft/[\w/]+\.hpp)>", manual))):
        includes = INCLUDE.findall((SOURCE / header).read_text(encoding="utf-8"))
        if includes[:1] != [HIDE_MACROS] or includes[-1:] != [RESTORE_MACROS]:
            yield f"{header} must start with {HIDE_MACROS} and end with {RESTORE_MACROS}"


def unrestored_macros() -> Iterator[str]:
    def names(header: str, pattern: str) -> list[str]:
        return re.findall(pattern, (SOURCE / header).read_text(encoding="utf-8"), re.MULTILINE)

    hidden = names(HIDE_MACROS, r'^#pragma push_macro\("(\w+)"\)\n#undef \1$')
    if hidden != names(RESTORE_MACROS, r'^#pragma pop_macro\("(\w+)"\)$'):
        yield f"{RESTORE_MACROS} must restore the macros that {HIDE_MACROS} hides, in that order"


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


def hidden_bodies() -> Iterator[str]:
    """A copy of the kernels hides its symbols, so no program could link to a function in it."""
    for part in ("kernels", "formulas"):
        for header, text in closure(f"weft/library/{part}.hpp", {}).items():
            if header.endswith(".ipp") and "WEFT_INLINE" in text:
                yield f"{header} has a plain function, but library/{part}.hpp includes it"


def constrained_template_parameters() -> Iterator[str]:
    """Once g++ 12 has matched one, concepts that share a term with it can answer for other types.

    Whether they do depends on when the compiler collects its garbage, so no test would tell.
    """
    for path in sorted(SOURCE.rglob("*.*")):
        code = COMMENT_OR_LITERAL.sub("", path.read_text(encoding="utf-8"))
        for parameters in TEMPLATE_PARAMETER.findall(code):
            if not all(UNCONSTRAINED.match(parameter) for parameter in parameters.split(",")):
                yield (
                    f"{path.relative_to(SOURCE)} has a parameter `template <{parameters}>`, whose"
                    " constraint makes g++ 12 misjudge other concepts; use `class`"
                )


def main() -> int:
    faults = [
        *broken_layers(),
        *system_calls(),
        *exposed_to_macros(),
        *unrestored_macros(),
        *over_budget(),
        *missing_rewrites(),
        *hidden_bodies(),
        *constrained_template_parameters(),
    ]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
