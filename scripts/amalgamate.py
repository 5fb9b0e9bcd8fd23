"""Writes single_include/weft/ from include/, or with --check tells whether it is stale.

weft.hpp holds the whole library. Each opt-in header is a few lines that ask for its part of it.
"""

import argparse
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCE = ROOT / "include"
TARGET = ROOT / "single_include" / "weft"
OWN_INCLUDE = re.compile(r'^#include "(weft/[^"]+)".*\n', re.MULTILINE)
# A header that is wanted only where its library is installed. It becomes a part of its own.
OPTIONAL_INCLUDE = re.compile(r'^(#if __has_include\(<.+>\))\n#include "(weft/.+)"\n#endif\n', re.M)
# How a header includes its bodies, and <weft/weft.hpp> the library's.
BODIES = re.compile(r'^#ifndef WEFT_COMPILED\n((?:#include "weft/.+"\n)+)#endif\n', re.MULTILINE)
# The single header has no weft::models and no weft::gpu, so these always follow their header.
PART_BODIES = re.compile(r'^#ifndef WEFT_COMPILED_[A-Z]+\n#include "(weft/.+)"\n#endif\n', re.M)
LIBRARY = re.compile(r'^#ifdef WEFT_IMPLEMENTATION\n#include "(weft/.+)"\n#endif\n', re.MULTILINE)
# Each public header has these at its two ends, and the single header has them once.
HIDE_MACROS, RESTORE_MACROS = "weft/system/hide_macros.hpp", "weft/system/restore_macros.hpp"
MACRO_GUARD = re.compile(f'^#include "({HIDE_MACROS}|{RESTORE_MACROS})"\n', re.MULTILINE)
NOTICE = "// Generated from include/ by scripts/amalgamate.py. Edit the headers there."


def required_text(header: str) -> str:
    text = (SOURCE / header).read_text(encoding="utf-8")
    return MACRO_GUARD.sub("", OPTIONAL_INCLUDE.sub("", text))


def closure(header: str, found: dict[str, str]) -> dict[str, str]:
    """Adds a header's text to `found`, after that of the headers which it always includes."""
    if header not in found:
        text = LIBRARY.sub("", BODIES.sub("", required_text(header)))
        declarations = PART_BODIES.sub("", text)
        for included in OWN_INCLUDE.findall(declarations):
            closure(included, found)
        found[header] = OWN_INCLUDE.sub("", declarations).replace("#pragma once\n", "")
        for bodies in PART_BODIES.findall(text):
            closure(bodies, found)
    return found


def closure_with_bodies(header: str) -> dict[str, str]:
    """All that a header brings in header-only mode."""
    found = closure(header, {})
    pending = list(found)
    for name in pending:
        for bodies in OWN_INCLUDE.findall("".join(BODIES.findall(required_text(name)))):
            known = len(found)
            pending += list(closure(bodies, found))[known:]
    return found


def opt_in_headers() -> list[str]:
    """Those at the top, and any that no other includes."""
    paths = [path.relative_to(SOURCE).as_posix() for path in SOURCE.rglob("*.[hi]pp")]
    included = {name for path in paths for name in OWN_INCLUDE.findall(required_text(path))}
    on_top = {h for h in paths if h.count("/") == 1 and h.endswith(".hpp")}
    return sorted((on_top | set(paths) - included) - {"weft/weft.hpp", HIDE_MACROS, RESTORE_MACROS})


def macro(prefix: str, header: str) -> str:
    return prefix + re.sub(r"\W", "_", header.removeprefix("weft/")).upper()


def amalgamate() -> dict[str, str]:
    """The text of each generated file, by its name."""
    parts = opt_in_headers()
    core = closure("weft/weft.hpp", {})
    licence = (ROOT / "LICENSE").read_text(encoding="utf-8").splitlines()
    lines = [NOTICE, "//", *(f"// {line}".rstrip() for line in licence)]
    lines += [required_text(HIDE_MACROS), "#ifndef WEFT_HAS_WEFT_HPP", "#define WEFT_HAS_WEFT_HPP"]
    lines += [f"// ---- {header}\n{text}" for header, text in core.items()]
    lines += ["#endif"]

    # What each condition of the preprocessor asks for, beyond the core's declarations.
    core_bodies = closure_with_bodies("weft/weft.hpp")
    needs = {"!defined(WEFT_COMPILED)": core_bodies}
    needs["defined(WEFT_IMPLEMENTATION)"] = closure("weft/library/implementation.hpp", {})
    for part in parts:
        wanted = f"defined({macro('WEFT_WANTS_', part)})"
        needs[wanted] = closure(part, {})
        known = needs[wanted] | core_bodies
        bodies = {h: text for h, text in closure_with_bodies(part).items() if h not in known}
        needs[f"({wanted} && !defined(WEFT_COMPILED))"] = bodies
    optional = {h: text for need in needs.values() for h, text in need.items() if h not in core}
    for header, text in optional.items():
        conditions = (condition for condition, need in needs.items() if header in need)
        guard = macro("WEFT_HAS_", header)
        lines += [f"// ---- {header}", f"#if !defined({guard}) && ({' || '.join(conditions)})"]
        lines += [f"#define {guard}", text, "#endif"]
    lines += [required_text(RESTORE_MACROS)]

    files = {"weft.hpp": re.sub(r"\n{3,}", "\n\n", "\n".join(lines)) + "\n"}
    for part in parts:
        request = f"#define {macro('WEFT_WANTS_', part)}"
        for header in closure(part, {}):
            for test, wanted in OPTIONAL_INCLUDE.findall((SOURCE / header).read_text("utf-8")):
                request += f"\n{test}\n#define {macro('WEFT_WANTS_', wanted)}\n#endif"
        whole = "../" * (part.count("/") - 1) + "weft.hpp"
        text = f'{NOTICE}\n#pragma once\n{request}\n#include "{whole}"\n'
        files[part.removeprefix("weft/")] = text
    return files


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a header is stale")
    files = amalgamate()
    if not parser.parse_args().check:
        for name, text in files.items():
            (TARGET / name).parent.mkdir(parents=True, exist_ok=True)
            (TARGET / name).write_text(text, encoding="utf-8", newline="\n")
    elif files != {
        path.relative_to(TARGET).as_posix(): path.read_text(encoding="utf-8")
        for path in TARGET.rglob("*.hpp")
    }:
        print(f"{TARGET} is stale: run python3 scripts/amalgamate.py", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
