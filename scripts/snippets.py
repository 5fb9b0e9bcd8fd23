"""Copies code from compiled sources into the manual, or with --check tells whether a page is stale.

Each cpp block of a page follows a comment that names its source, relative to the repository:

    <!-- from PATH -->            the whole file
    <!-- from PATH [mark] -->     the lines between two lines that read `// [mark]`
    <!-- from PATH /pattern/ -->  the lines in which a regular expression is found
"""

import argparse
import re
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BLOCK = re.compile(
    r"^(?:<!-- from (?P<path>\S+)(?: \[(?P<mark>\w+)\]| /(?P<pattern>.+)/)? -->\n)?"
    r"(?P<fence> *(?:```+|~~~+) *)(?:cpp|c\+\+|cxx)\n(?P<code>(?s:.*?))^(?P=fence)$",
    re.MULTILINE | re.IGNORECASE,
)
MARK = re.compile(r"\s*// \[(\w+)\]\s*")


class SnippetError(Exception):
    """A block whose source cannot be found."""


def marked(lines: list[str], mark: str) -> list[str]:
    places = [i for i, line in enumerate(lines) if line.strip() == f"// [{mark}]"]
    if len(places) != 2:
        raise SnippetError(f"the mark [{mark}] must stand twice, but stands {len(places)} times")
    return lines[places[0] + 1 : places[1]]


def code_for(block: re.Match[str], root: Path) -> str:
    """What a block should hold."""
    if not block["path"]:
        raise SnippetError("this cpp block comes from no file; see scripts/snippets.py")
    try:
        lines = (root / block["path"]).read_text(encoding="utf-8").splitlines(keepends=True)
        if block["mark"]:
            lines = marked(lines, block["mark"])
        elif block["pattern"]:
            lines = [line.lstrip(" ") for line in lines if re.search(block["pattern"], line)]
    except (OSError, re.error, SnippetError) as error:
        raise SnippetError(f"{block['path']}: {error}") from error
    code = textwrap.dedent("".join(line for line in lines if not MARK.fullmatch(line)))
    if not code.strip():
        raise SnippetError(f"{block['path']}: no line is selected")
    return code


def renew(page: Path, root: Path, check: bool) -> list[str]:
    """Brings a page up to date unless `check` is set, and gives what is still wrong with it."""
    text = page.read_text(encoding="utf-8")
    problems: list[str] = []

    def replace(block: re.Match[str]) -> str:
        line = text.count("\n", 0, block.start()) + 1
        place = f"{page.relative_to(root).as_posix()}:{line}"
        try:
            code = code_for(block, root)
        except SnippetError as error:
            problems.append(f"{place}: {error}")
            return block[0]
        if check and code != block["code"]:
            problems.append(f"{place}: stale; edit {block['path']}, and run scripts/snippets.py")
        return text[block.start() : block.start("code")] + code + block["fence"]

    renewed = BLOCK.sub(replace, text)
    if not check and renewed != text:
        page.write_text(renewed, encoding="utf-8", newline="\n")
    return problems


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--check", action="store_true", help="change nothing, and fail if stale")
    check = parser.parse_args().check
    pages = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
    problems = [problem for page in pages for problem in renew(page, ROOT, check)]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
