"""Describes a declaration in Markdown, without the C++ that a caller never writes."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from declarations import CLASSES, Declaration, Parameter

WIDTH = 110
# The default of a layer's option, which an ArgScope can replace.
SCOPED_DEFAULT = re.compile(r"inherited\(&\w+::\w+(?:, (.+))?\)")


def is_plumbing(member: Declaration) -> bool:
    """Whether it serves the compiler or the library, more than a caller."""
    if member.is_protected or "KeywordsOnly" in member.type:
        return True
    if member.kind == "function":
        is_deduction_guide = not member.type and "->" in member.tail
        is_special = member.name.startswith("~") or member.tail.endswith(("=default", "=delete"))
        return is_deduction_guide or is_special
    if member.kind == "friend":
        return not member.name.startswith("operator")
    if member.kind == "typedef":
        return not member.scope.islower()
    return member.is_static and member.scope.endswith("Options")


def is_shown(member: Declaration) -> bool:
    return bool(member.comment) or not is_plumbing(member)


def shown_members(declaration: Declaration) -> list[Declaration]:
    return list(filter(is_shown, declaration.members))


def data_members(declaration: Declaration) -> list[Declaration]:
    return [m for m in shown_members(declaration) if m.kind == "variable" and not m.is_static]


def spelled(parameter: Parameter) -> str:
    text = f"{parameter.type} {parameter.name}".strip()
    return f"{text} = {parameter.default}" if parameter.default else text


def simplified(function: Declaration) -> Declaration:
    """Without the caller's line, deduced static shapes, and parameters that have only one type."""
    parameters = [p for p in function.parameters if not (p.type.endswith("Location") and p.default)]
    types = " ".join(parameter.type for parameter in parameters)
    rewrites = [(r"std::type_identity_t<(.+)>", r"\1")]
    template = []
    for each in function.template:
        if each.type == "Dim..." and f", {each.name}...>" in types:
            rewrites.append((rf", {each.name}\.\.\.(?=>)", ""))
        elif only_type := re.fullmatch(r"std::same_as<(.+)>", each.type):
            rewrites.append((rf"\b{each.name}\b", only_type[1]))
        else:
            template.append(each)

    def rewritten(text: str) -> str:
        for pattern, replacement in rewrites:
            text = re.sub(pattern, replacement, text)
        return text

    parameters = [Parameter(rewritten(p.type), p.name, rewritten(p.default)) for p in parameters]
    result = rewritten(function.type)
    return replace(function, template=template, type=result, parameters=parameters)


def wrapped(start: str, parameters: list[Parameter], end: str) -> str:
    """A list that breaks only after its commas."""
    lines = [start]
    for position, parameter in enumerate(parameters):
        text = spelled(parameter) + ("," if position + 1 < len(parameters) else "")
        if len(lines[-1]) + len(text) + len(end) >= WIDTH:
            lines.append(f"    {text}")
        else:
            lines[-1] += f" {text}" if position else text
    return "\n".join(lines) + end


def function_signature(function: Declaration) -> str:
    words = ["static" * function.is_static, "explicit" * function.is_explicit, function.type]
    result = " ".join(filter(None, words))
    tail = re.sub(r" ?(noexcept|override|=default|=0)", "", function.tail)
    end = f"){tail}" + "  // protected" * function.is_protected
    if len(result) > WIDTH / 2:
        return f"{result}\n" + wrapped(f"{function.name}(", function.parameters, end)
    return wrapped(f"{result} {function.name}(".lstrip(), function.parameters, end)


def without_template(declaration: Declaration) -> str:
    name, tail = declaration.name, declaration.tail
    match declaration.kind:
        case "function" | "friend":
            return function_signature(declaration)
        case kind if kind in CLASSES:
            bases = [f"public {base}" for base in declaration.bases if "detail::" not in base]
            return f"{kind} {name} : {', '.join(bases)}".removesuffix(" : ").replace("weft::", "")
        case "concept":
            text = f"concept {name} = {tail.partition('= ')[2]}"
            return textwrap.fill(text, WIDTH, subsequent_indent="    ", break_long_words=False)
        case "typedef":
            return f"using {name} = {declaration.type}"
        case "enum":
            return f"enum class {name}"
        case "define":
            return wrapped(f"#define {name}(", declaration.parameters, ")")
    is_plain_value = not re.search(r"\[.*\]|detail::", tail)
    storage = "static " * declaration.is_static
    return f"{storage}{declaration.type} {name} {tail * is_plain_value}".strip()


def signature(declaration: Declaration) -> str:
    """The declaration as C++, with `detail::` still in it."""
    if declaration.kind == "function":
        declaration = simplified(declaration)
    text = without_template(declaration)
    if not declaration.template:
        return text
    template = wrapped("template <", declaration.template, ">")
    return f"{template} {text}" if len(template) + len(text) < WIDTH else f"{template}\n{text}"


def table(titles: list[str], rows: Iterable[list[str]]) -> str:
    """Columns that are empty throughout are left out."""
    columns = [column for column in zip(titles, *rows) if any(column[1:])]
    cells = [[cell.replace("|", r"\|") for cell in row] for row in zip(*columns)]
    lines = ["| " + " | ".join(row) + " |" for row in cells]
    return "\n".join([lines[0], "|---" * len(columns) + "|", *lines[1:]]) if lines else ""


def default_of(member: Declaration) -> str:
    text = member.tail.removeprefix("=").strip().replace("detail::", "")
    if scoped := SCOPED_DEFAULT.fullmatch(text):
        text = scoped[1] or "{}"
    return text and f"`{text}`"


def described(declarations: Iterable[Declaration]) -> Iterator[str]:
    """A block of code for each comment, and then the comment and any members."""
    by_comment: dict[str, list[Declaration]] = defaultdict(list)
    for declaration in declarations:
        by_comment[declaration.comment].append(declaration)
    for comment, group in by_comment.items():
        # scripts/snippets.py wants a source for each block that is marked `cpp`.
        yield "```hpp\n" + "\n".join(dict.fromkeys(map(signature, group))) + "\n```"
        yield comment
        for declaration in group:
            yield from described_members(declaration)


def described_members(declaration: Declaration) -> Iterator[str]:
    if declaration.kind == "enum":
        yield table(["value", "meaning"], ([f"`{m.name}`", m.comment] for m in declaration.members))
        return
    data = data_members(declaration)
    rows = ([f"`{m.name}`", f"`{m.type}`", default_of(m), m.comment] for m in data)
    yield table(["member", "type", "default", "meaning"], rows)
    others = [member for member in shown_members(declaration) if member not in data]
    for _, neighbours in groupby(others, lambda member: member.comment):
        yield from described(neighbours)
