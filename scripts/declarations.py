"""Reads the declarations of the headers and their comments, through Doxygen's XML."""

import re
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

CLASSES = ("class", "struct")
SETTINGS = """
INPUT = weft
RECURSIVE = YES
INCLUDE_PATH = .
MACRO_EXPANSION = YES
EXTRACT_ALL = YES
GENERATE_HTML = NO
GENERATE_LATEX = NO
GENERATE_XML = YES
XML_PROGRAMLISTING = NO
HAVE_DOT = NO
QUIET = YES
WARNINGS = NO
"""
# A function that a macro declares for each dtype appears once, with a concept for the dtype.
SETTINGS += """
PREDEFINED = WEFT_FOR_FLOATS(f)=f(Floating) WEFT_FOR_NUMBERS(f)=f(Numeric)
PREDEFINED += WEFT_FOR_ELEMENTS(f)=f(Element)
"""
# Doxygen 1.9 misreads `namespace a::inline b`, so the instruction set's namespace is dissolved.
ISA_NAMESPACE = re.compile(
    r"::inline WEFT_ISA|^inline namespace WEFT_ISA \{$|^\}  // namespace WEFT_ISA$", re.MULTILINE
)
COMMENT = re.compile(r"(?P<start>(?<=\s)///<?|/\*\*)(?P<text>.*?)(?P<end> \*/|$)", re.MULTILINE)
COMMENT_NUMBER = re.compile(r"comment(\d+)")
SPACING = (
    (r"\s+", " "),
    (r"< (?=\S)", "<"),
    (r"(?<=[^-]) >", ">"),
    (r" ?(&&?|\*) ?\.\.\.", r"\1..."),
    (r" (&&?|\*)(?=$|[,>)])", r"\1"),
    (r"\( ", "("),
    (r"\b(constexpr|consteval|inline|friend|typename(?= \w+.*::))( |$)", ""),
)


@dataclass
class Parameter:
    """Of a function or of a template."""

    type: str
    name: str
    default: str


@dataclass
class Declaration:
    """`kind` is Doxygen's: class, struct, concept, function, friend, variable, enum, and so on."""

    kind: str
    scope: str
    name: str
    comment: str
    header: str = ""
    line: int = 0
    template: list[Parameter] = field(default_factory=list)
    type: str = ""
    parameters: list[Parameter] = field(default_factory=list)
    # What follows a function's parameters, or a variable's or a concept's name.
    tail: str = ""
    is_static: bool = False
    is_explicit: bool = False
    is_protected: bool = False
    bases: list[str] = field(default_factory=list)
    members: list["Declaration"] = field(default_factory=list)

    @property
    def full_name(self) -> str:
        return f"{self.scope}::{self.name}" if self.scope else self.name


def text_of(element: Element | None) -> str:
    return "" if element is None else " ".join("".join(element.itertext()).split())


def type_of(element: Element | None) -> str:
    """A type, spaced as in the headers."""
    text = text_of(element)
    for pattern, replacement in SPACING:
        text = re.sub(pattern, replacement, text)
    return text


def parameters_of(parent: Element | None) -> list[Parameter]:
    found = []
    for element in [] if parent is None else parent.findall("param"):
        kind, name = type_of(element.find("type")), text_of(element.find("declname"))
        if not name and (unsplit := re.fullmatch(r"((?:class|typename)(?:\.\.\.)?) (\w+)", kind)):
            kind, name = unsplit.groups()
        name = (name or text_of(element.find("defname"))) + text_of(element.find("array"))
        found.append(Parameter(kind, name, type_of(element.find("defval"))))
    return found


class Reader:
    """Doxygen takes `<T>` in a comment for markup, so it gets a number in place of each line."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.comments: list[str] = []

    def number_comment(self, comment: re.Match[str]) -> str:
        if comment["text"].strip() in (r"\cond", r"\endcond"):  # These hide what is between them.
            return comment[0]
        self.comments.append(comment["text"].strip())
        return f"{comment['start']} comment{len(self.comments) - 1}{comment['end']}"

    def run_doxygen(self, source: Path) -> None:
        for header in sorted(source.rglob("*.hpp")):
            text = ISA_NAMESPACE.sub("", header.read_text(encoding="utf-8"))
            copy = self.folder / header.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_text(COMMENT.sub(self.number_comment, text), encoding="utf-8")
        subprocess.run(["doxygen", "-"], input=SETTINGS, text=True, cwd=self.folder, check=True)

    def declaration(self, element: Element, scope: str, name: str) -> Declaration:
        descriptions = (element.find(tag) for tag in ("briefdescription", "detaileddescription"))
        numbers = COMMENT_NUMBER.findall(" ".join(map(text_of, descriptions)))
        lines = (self.comments[int(number)] for number in dict.fromkeys(numbers))
        location = element.find("location")
        place = {} if location is None else location.attrib
        return Declaration(
            kind=element.get("kind", "enumvalue"),
            scope=scope,
            name=name,
            comment=" ".join(line for line in lines if line),
            header=place.get("declfile", place.get("file", "")),
            line=int(place.get("declline", place.get("line", "0"))),
            template=parameters_of(element.find("templateparamlist")),
            type=type_of(element.find("type")),
            parameters=parameters_of(element),
            tail=text_of(element.find("initializer"))
            or text_of(element.find("argsstring")).rpartition(")")[2],
            is_static=element.get("static") == "yes",
            is_explicit=element.get("explicit") == "yes",
            is_protected=element.get("prot") == "protected",
        )

    def members(self, compound: Element, scope: str) -> list[Declaration]:
        found = []
        for element in compound.iter("memberdef"):
            if element.get("prot") == "private":
                continue
            member = self.declaration(element, scope, text_of(element.find("name")))
            for value in element.findall("enumvalue"):
                name = text_of(value.find("name"))
                member.members.append(self.declaration(value, member.full_name, name))
            found.append(member)
        return sorted(found, key=lambda member: (member.header, member.line))

    def declarations(self) -> list[Declaration]:
        found: list[Declaration] = []
        hidden: list[str] = []
        for listed in ElementTree.parse(self.folder / "xml/index.xml").iterfind("compound"):
            kind, name = listed.get("kind"), text_of(listed.find("name"))
            has_macros = kind == "file" and listed.find("member[@kind='define']") is not None
            if kind == "dir" or not (has_macros or name.partition("::")[0] == "weft"):
                continue
            compound = ElementTree.parse(self.folder / f"xml/{listed.get('refid')}.xml").getroot()[
                0
            ]
            if kind == "file":
                found += [m for m in self.members(compound, "") if m.kind == "define" and m.comment]
            elif kind == "namespace":
                found += self.members(compound, name)
            elif compound.get("prot", "public") != "public":
                hidden.append(f"{name}::")
            elif "<" not in name:  # A specialization is documented with its template.
                scope, _, own_name = name.rpartition("::")
                found.append(self.declaration(compound, scope, own_name))
                found[-1].members = self.members(compound, name)
                found[-1].bases = list(
                    map(type_of, compound.findall("basecompoundref[@prot='public']"))
                )
        return [each for each in found if not each.full_name.startswith(tuple(hidden))]


def read_declarations(source: Path) -> list[Declaration]:
    """All that the .hpp files under `source` declare in `weft`, but for private members."""
    with tempfile.TemporaryDirectory() as folder:
        reader = Reader(Path(folder))
        reader.run_doxygen(source)
        return reader.declarations()
