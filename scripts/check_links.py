"""Checks that each relative link of the project's Markdown files leads to a file and a heading."""

import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from urllib.parse import unquote

ROOT = Path(__file__).resolve().parent.parent
FENCED = re.compile(r"^ *(```+).*?^ *\1$", re.MULTILINE | re.DOTALL)
CODE = re.compile(r"`[^`\n]*`")
LINK = re.compile(r"\]\((?!\w+:)([^)\s]+)\)")
HEADING = re.compile(r"^#+ +(.+)$", re.MULTILINE)


def prose(page: Path) -> str:
    """A page without its blocks of code, but with their line ends."""
    return FENCED.sub(lambda block: "\n" * block[0].count("\n"), page.read_text(encoding="utf-8"))


@cache
def anchors(page: Path) -> set[str]:
    """As GitHub makes them: a heading that repeats gets a number."""
    titles = (LINK.sub("", title).lower() for title in HEADING.findall(prose(page)))
    counts = Counter(re.sub(r"[^\w\- ]", "", title).replace(" ", "-") for title in titles)
    return {f"{name}-{i}" if i else name for name, count in counts.items() for i in range(count)}


def broken_links(page: Path) -> Iterator[str]:
    for number, line in enumerate(prose(page).splitlines(), 1):
        for link in LINK.findall(CODE.sub("", line)):
            name, _, anchor = unquote(link).partition("#")
            target = (page.parent / name).resolve() if name else page
            place = f"{page.relative_to(ROOT).as_posix()}:{number}"
            if not target.exists():
                yield f"{place}: there is no file {name}"
            elif anchor and target.suffix == ".md" and anchor not in anchors(target):
                yield f"{place}: {target.name} has no heading for #{anchor}"


def main() -> int:
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "*.md"]
    names = subprocess.check_output(listing, cwd=ROOT, encoding="utf-8").split("\0")
    pages = [ROOT / name for name in names if (ROOT / name).is_file()]
    faults = [fault for page in pages for fault in broken_links(page)]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
