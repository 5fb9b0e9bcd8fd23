"""Writes docs/reference/ from the headers, or with --check tells whether it is stale.

Either way it fails if a public function or class has no comment. What stands between the lines
`/// \\cond` and `/// \\endcond` is left out. It needs Doxygen.
"""

import argparse
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import groupby

from amalgamate import LIBRARY, OWN_INCLUDE, ROOT, SOURCE
from declarations import CLASSES, Declaration, read_declarations
from signatures import data_members, described, described_members, is_shown, shown_members, table

TARGET = ROOT / "docs" / "reference"
NOTICE = "<!-- Generated from include/ by scripts/reference.py. Edit the headers' comments. -->"
# A page has a namespace of weft, and what the folder of that name adds to `weft` itself.
TOPICS = {
    "activations": "values for a layer's `.activation`",
    "backend": "what the build uses of the CPU",
    "bitwise": "ops on the bits of integers",
    "core": "dtypes, shapes and errors",
    "data": "datasets, iterators, queues and the hashing of strings",
    "distribute": "training on several processes over MPI",
    "formula": "formulas, from which element-wise ops are made",
    "gpu": "finding GPUs",
    "graph": "tensors, operations, graphs, scopes and gradients",
    "graph_def": "graphs as files",
    "graph_util": "freezing a graph",
    "image": "reading, writing and changing images",
    "io": "files: tables, arrays, records, weights and graphs",
    "layers": "layers, which make their own variables",
    "linalg": "decompositions of matrices, and linear systems",
    "literals": "the suffix `_k`, for numbers in formulas",
    "lookup": "tables from words to ids and back",
    "losses": "weighted losses, and their collection",
    "metrics": "scores over many runs",
    "model": "models from files: importing and running them",
    "nn": "the ops of neural networks",
    "onnx": "exporting to ONNX",
    "ops": "arithmetic, reductions, arrays, chance, control flow and custom ops",
    "plugin": "custom ops in shared libraries",
    "random": "drawing classes",
    "rnn": "recurrent cells, and stacks of them",
    "session": "running a graph",
    "signal": "Fourier transforms, windows and mel weights",
    "summary": "logs for TensorBoard",
    "system": "paths of files",
    "train": "optimizers, schedules, checkpoints and input threads",
    "variable": "variables, their scopes and initializers",
}
FRONT_PAGE = """\
# Reference

Each public function and class of weft. The [index](index.md) lists them from A to Z.

{pages}

## Reading a signature

- All names are in `weft`. They come with `<weft/weft.hpp>`, unless their entry names another
  header.
- `Name name = {{}}` is the op's name in the graph. Pass a string, or leave it out.
- An options struct holds keyword arguments, as in `matmul(a, b, {{.transpose_b = true}})`. Any
  member may be left out, but C++ wants the others in the order of the struct's table.
- A parameter `Tensor<T>` takes a tensor, a variable or an expression, with any static shape. A
  result may have more of its [shape in its type](../shapes.md) than is shown.
- A concept such as `Floating` in `Tensor<Floating>` stands for each of its dtypes.
- [Parameter types](parameters.md) explains the internal types in signatures, such as
  `TensorOrValue`.
- Left out are `requires` clauses, and a last `Location` that records the caller's line for errors.\
"""
INTERNAL_NAME = re.compile(r"detail::(\w+)")


def page_of(declaration: Declaration) -> str:
    namespace = declaration.scope.removeprefix("weft").removeprefix("::").partition("::")[0]
    folder = declaration.header.split("/")[1].removesuffix(".hpp")
    return namespace if namespace.islower() else folder


def title_of(declaration: Declaration) -> str:
    """Overloads share an entry, and so do all the operators of a page."""
    if declaration.name.startswith("operator"):
        return f"operators ({page_of(declaration)})"
    return declaration.full_name.removeprefix("weft::")


@cache
def included_by(header: str) -> frozenset[str]:
    text = LIBRARY.sub("", (SOURCE / header).read_text(encoding="utf-8"))
    direct = [name for name in OWN_INCLUDE.findall(text) if name.endswith(".hpp")]
    return frozenset({header}).union(*map(included_by, direct))


@cache
def header_for(declared_in: str) -> str:
    """What to include: the main header, that of the folder, or else the smallest that serves."""
    at_top = (f"weft/{path.name}" for path in (SOURCE / "weft").glob("*.hpp"))
    by_size = sorted(at_top, key=lambda header: (len(included_by(header)), header))
    of_folder = [header for header in by_size if declared_in.startswith(header[:-4] + "/")]
    choices = ["weft/weft.hpp", *of_folder, *by_size, declared_in]
    return next(header for header in choices if declared_in in included_by(header))


class Reference:
    """The entries, each under a title such as `nn::conv2d`, and the pages that hold them."""

    def __init__(self, declarations: list[Declaration]) -> None:
        self.internal = {
            d.name: d for d in declarations if d.scope == "weft::detail" and d.kind != "function"
        }
        self.entries: dict[str, list[Declaration]] = defaultdict(list)
        for declaration in filter(is_shown, declarations):
            if "detail" not in declaration.scope.split("::"):
                declaration.members += self.inherited_members(declaration)
                self.entries[title_of(declaration)].append(declaration)
        self.titles = sorted(self.entries, key=lambda title: (title.lower(), title))
        self.options = {title: self.options_of(title) for title in self.titles}
        # An options struct stands under the first entry of its page that takes it.
        self.homes: dict[str, str] = {}
        for title in self.titles:
            for options in self.options[title]:
                if self.page(options) == self.page(title):
                    self.homes.setdefault(options, title)
        self.links = self.anchors()

    def inherited_members(self, declaration: Declaration) -> Iterator[Declaration]:
        """An internal base class has no entry, so its documented members join the class's own."""
        for name in INTERNAL_NAME.findall(" ".join(declaration.bases)):
            for member in self.internal[name].members if name in self.internal else []:
                if member.comment and member.name != name and not member.is_protected:
                    yield member

    def page(self, title: str) -> str:
        return page_of(self.entries[title][0])

    def with_members(self, title: str) -> Iterator[Declaration]:
        for declaration in self.entries[title]:
            yield declaration
            yield from shown_members(declaration)

    def options_of(self, title: str) -> list[str]:
        """The titles of the options structs that an entry's functions take."""
        found = []
        for function in self.with_members(title):
            types = " ".join(parameter.type for parameter in function.parameters)
            for name in INTERNAL_NAME.findall(types):  # which may be an alias of such a struct
                types += f" {self.internal[name].type}" if name in self.internal else ""
            scopes = function.scope.split("::")[1:]
            for name in re.findall(r"[\w:]*Options\b", types):
                spellings = ["::".join([*scopes[:depth], name]) for depth in range(len(scopes) + 1)]
                found += [innermost for innermost in spellings if innermost in self.entries][-1:]
        structs = (name for name in dict.fromkeys(found) if data_members(self.entries[name][0]))
        return [name for name in structs if name != title]

    def in_page_order(self) -> Iterator[str]:
        for title in self.titles:
            if title not in self.homes:
                yield title
                yield from (name for name in self.options[title] if self.homes.get(name) == title)

    def anchors(self) -> dict[str, str]:
        """A link for each title. GitHub numbers a page's headings that have the same letters."""
        seen = Counter(f"{page}.md#{page}" for page in set(map(self.page, self.titles)))
        links = {}
        for title in self.in_page_order():
            link = f"{self.page(title)}.md#" + re.sub(r"[^\w -]", "", title.lower()).replace(
                " ", "-"
            )
            links[title] = f"{link}-{seen[link]}" if seen[link] else link
            seen[link] += 1
        return links

    def entry(self, title: str) -> Iterator[str]:
        declarations = self.entries[title]
        if title in self.homes:
            yield f"### `{title}`"
            yield declarations[0].comment
            yield from described_members(declarations[0])
            return
        yield f"## `{title}`"
        headers = sorted({header_for(declaration.header) for declaration in declarations})
        if headers != ["weft/weft.hpp"]:
            yield "In " + " and ".join(f"`<{header}>`" for header in headers) + "."
        yield from described(declarations)
        for options in self.options[title]:
            if self.homes.get(options) != title:
                names = ", ".join(f".{m.name}" for m in data_members(self.entries[options][0]))
                yield f"[`{options}`]({self.links[options]}): `{{{names}}}`"

    def index(self) -> Iterator[str]:
        lines = set()
        for title in self.titles:
            scope, _, name = title.rpartition("::")
            functions = (m for m in self.with_members(title) if m.kind == "function")
            methods = {m.name for m in functions if m.name.isidentifier() and m.name != name}
            for word, owner in [(name, scope), *((method, title) for method in methods)]:
                line = f"- [`{word}`]({self.links[title]})" + (owner and f" in `{owner}`")
                lines.add((word.lower(), line))
        yield "# Index"
        for letter, group in groupby(sorted(lines), lambda pair: pair[0][0].upper()):
            yield f"## {letter}"
            yield "\n".join(line for _, line in group)

    def parameter_types(self, used: set[str]) -> Iterator[str]:
        yield "# Parameter types"
        yield "These are in `detail`. A program passes what they accept, and does not name them."
        for name in sorted(used & self.internal.keys()):
            declaration = self.internal[name]
            constructors = (m for m in declaration.members if m.name == name and not m.is_explicit)
            conversions = [m for m in constructors if sum(not p.default for p in m.parameters) == 1]
            if declaration.kind in ("concept", "typedef"):
                yield from (f"## `{name}`", *described([declaration]))
            elif conversions:
                yield from (f"## `{name}`", declaration.comment, *described(conversions))

    def pages(self) -> dict[str, str]:
        """The text of each file, by its name."""
        blocks: dict[str, list[str]] = defaultdict(list)
        for title in self.in_page_order():
            blocks[self.page(title)] += self.entry(title)
        used = set(INTERNAL_NAME.findall(" ".join(" ".join(parts) for parts in blocks.values())))
        for page, parts in blocks.items():
            topic = f"{TOPICS[page][0].upper()}{TOPICS[page][1:]}. " if page in TOPICS else ""
            hint = "See [how to read a signature](README.md#reading-a-signature)."
            parts[:0] = [f"# {page}", topic + hint]
        rows = ([f"[{page}]({page}.md)", TOPICS.get(page, "")] for page in sorted(blocks))
        blocks["README"] = [FRONT_PAGE.format(pages=table(["page", "has"], rows))]
        blocks["index"] = list(self.index())
        blocks["parameters"] = list(self.parameter_types(used))
        texts = {
            page: "\n\n".join([NOTICE, *filter(None, parts)]) for page, parts in blocks.items()
        }
        return {
            f"{page}.md": re.sub(r"(weft::)?detail::", "", text) + "\n"
            for page, text in texts.items()
        }

    def undocumented(self) -> Iterator[str]:
        for title in self.titles:
            for each in self.with_members(title):
                if each.kind in ("function", *CLASSES) and not each.comment:
                    yield f"include/{each.header}:{each.line}: {each.full_name} has no /// comment"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing, and fail if stale")
    check = parser.parse_args().check
    reference = Reference(read_declarations(SOURCE))
    problems = list(reference.undocumented())
    wanted = reference.pages()
    present = {path.name: path.read_text(encoding="utf-8") for path in TARGET.glob("*.md")}
    for name in sorted(wanted.keys() | present.keys()):
        if wanted.get(name) == present.get(name):
            continue
        if check:
            problems.append(f"docs/reference/{name} is stale; run scripts/reference.py")
        elif name in wanted:
            TARGET.mkdir(exist_ok=True)
            (TARGET / name).write_text(wanted[name], encoding="utf-8", newline="\n")
        else:
            (TARGET / name).unlink()
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
