"""The comments and descriptions in a job's files, each with what it stands beside."""

import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import javaproperties
from lxml import etree

from airflow_oozie.converter.read.secret_finder import SecretFinder
from airflow_oozie.core.files.text import read_text, trim
from airflow_oozie.core.files.xml import parse_with_comments
from airflow_oozie.secrets import spotting
from airflow_oozie.secrets.vault import MASK

Anchor = tuple[str, str]
"""A `key` of a dict, an `item` of a list, an argument's `field` name, or a `part` by its name."""
Place = tuple[str, Anchor, int]
"""The part that holds it, the anchor, and how many equal anchors come before it there."""

HEAD, TAIL = " head", " tail"
_NODES = {"action", "decision", "fork", "join", "kill", "end", "coordinator"}
_PARTS = {"dataset", "data-in", "data-out"}
_FIELDS = {
    "job-tracker": "resource_manager",
    "global": "global_section",
    "input-events": "inputs",
    "output-events": "outputs",
    "instance": "instances",
    "switch": "cases",
    "info": "sla",
    "include": "datasets",
}
_WRAPPERS = {"controls", "action", "workflow"}
_NAMED_VALUE = re.compile(r"(?<![\w.-])([\w.-]++)[ \t]*+(?:([=:])|\b(?:is|was)\b:?)[ \t]*+(?=\S)")


@dataclass(frozen=True)
class Comment:
    text: str
    scope: str
    """The node that it is in or before, `HEAD`, `TAIL`, or else empty."""
    places: Sequence[Place] = ()
    """Where it may go. Without any, it goes above its scope's statement."""
    is_beside_secret: bool = False


class Notes:
    """Hands out one statement's comments, each once, as its values are written."""

    def __init__(self, comments: Iterable[Comment] = ()) -> None:
        self._left = dict(enumerate(comments))
        self._at: dict[Place, list[int]] = {}
        self._seen: Counter[tuple[str, Anchor]] = Counter()
        for number, comment in self._left.items():
            for place in comment.places:
                self._at.setdefault(place, []).append(number)

    def take(self, within: str, anchor: Anchor) -> list[str]:
        numbers = self._at.get((within, anchor, self._seen[within, anchor]), ())
        self._seen[within, anchor] += 1
        return [self._left.pop(number).text for number in numbers if number in self._left]

    def rest(self) -> list[str]:
        texts, self._left = [comment.text for comment in self._left.values()], {}
        return texts


def comments_in(file: Path, finders: Sequence[SecretFinder], within: str = "") -> list[Comment]:
    """Lists the comments in a definition or a file of properties.

    Every secret that one of `finders` knows is masked.
    """
    text = read_text(file)
    is_xml = file.suffix.lower() == ".xml" or text.lstrip().startswith("<")
    found = _in_xml(text, finders[0].is_secret) if is_xml else _in_properties(text)
    return [
        replace(
            comment,
            text=_masked(comment, finders),
            places=[(within or part, anchor, count) for part, anchor, count in comment.places],
        )
        for comment in found
        if comment.text.strip()
    ]


def as_python(texts: Iterable[str]) -> str:
    """Whole lines, from which no text can escape."""
    lines = (line.expandtabs(4) for text in texts for line in text.split("\n"))
    shown = (
        "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in x) for x in lines
    )
    # Ruff would obey these, and leave the rest of the file as it was drafted.
    plain = (re.sub(r"(?i)\b(fmt|yapf|ruff|isort):", r"\1 -", line) for line in shown)
    return "".join(f"# {line}".rstrip() + "\n" for line in plain)


def _in_properties(text: str) -> Iterator[Comment]:
    blocks: list[list[str]] = [[]]
    is_first = True
    for item in javaproperties.parse(text):
        if isinstance(item, javaproperties.Comment):
            blocks[-1].append(re.sub(r"^\s*[#!]+", "", item.source.rstrip()))
        elif not isinstance(item, javaproperties.KeyValue):
            blocks += [[]] if blocks[-1] else []
        else:
            if is_first and len(blocks) > 1:
                yield Comment(_joined(blocks[:-1]), HEAD)
                blocks = blocks[-1:]
            name = trim(item.key)
            yield Comment(_joined(blocks), "", [("", ("key", name), 0)])
            blocks, is_first = [[]], False
    yield Comment(_joined(blocks), "")


def _joined(blocks: Iterable[Sequence[str]]) -> str:
    texts = (textwrap.dedent("\n".join(block)).strip("\n") for block in blocks)
    return "\n\n".join(filter(None, texts))


def _in_xml(text: str, is_secret: Callable[[str], bool]) -> Iterator[Comment]:
    root = parse_with_comments(text)
    subjects = dict(_subjects(root))
    for sibling in reversed(list(root.itersiblings(etree.Comment, preceding=True))):
        yield Comment(_dedented(sibling.text), HEAD)
    for note, subject in _notes(root):
        scope, places = subjects.get(subject, (TAIL, ()))  # type: ignore[arg-type]
        around = (note.getparent(), note.getprevious(), note.getnext())
        names = (_child_text(e, "name") or (e.text or "") for e in around if e is not None)
        is_beside_secret = any(is_secret(name.strip()) for name in names if len(name) < 100)
        yield Comment(_dedented(note.text), scope, places, is_beside_secret)
    for sibling in root.itersiblings(etree.Comment):
        yield Comment(_dedented(sibling.text), TAIL)


def _notes(parent: etree._Element) -> Iterator[tuple[etree._Element, etree._Element | None]]:
    """Each comment and description, with the element that it is about."""
    waiting: list[etree._Element] = []
    on_this_line = None
    for child in parent:
        if not isinstance(child.tag, str):
            if on_this_line is None:
                waiting.append(child)
            else:
                yield child, on_this_line
        elif _tag(child) == "description":
            yield child, parent
        else:
            yield from ((note, child) for note in waiting)
            yield from _notes(child)
            waiting, on_this_line = [], child
        # In XML that has no line ends at all, a comment is about what follows it.
        following = child.getnext()
        if "\n" in (child.tail or "") or (
            following is not None and "\n" not in (following.tail or "")
        ):
            on_this_line = None
    yield from ((note, None if parent.getparent() is None else parent) for note in waiting)


def _subjects(root: etree._Element) -> Iterator[tuple[etree._Element, tuple[str, list[Place]]]]:
    seen: Counter[tuple[str, str, Anchor]] = Counter()

    def walk(
        element: etree._Element, scope: str, within: str
    ) -> Iterator[tuple[etree._Element, tuple[str, list[Place]]]]:
        places = []
        for anchor in _anchors(element):
            places.append((within, anchor, seen[scope, within, anchor]))
            seen[scope, within, anchor] += anchor[0] != "field"
        if _tag(element) == "property":
            yield from ((inner, (scope, places)) for inner in element.iter())
            return
        within = element.get("name", "") if _tag(element) in _PARTS else within
        inside = [
            pair for child in element.iterchildren("*") for pair in walk(child, scope, within)
        ]
        # Such an element has no counterpart, so its first child stands for it.
        if _tag(element) in _WRAPPERS and inside and not scope:
            places = inside[0][1][1]
        yield element, (scope, places)
        yield from inside

    for child in root.iterchildren("*"):
        is_node = _tag(child) in _NODES and "name" in child.attrib
        yield from walk(child, trim(child.get("name", "")) if is_node else "", "")


def _anchors(element: etree._Element) -> Iterator[Anchor]:
    tag, text = _tag(element), trim((element.text or "") + "".join(c.tail or "" for c in element))
    if tag == "property":
        yield "key", _child_text(element, "name")
    elif tag == "credential":
        yield "key", element.get("name", "")
    elif tag in _PARTS or tag == "case":
        yield "part", element.get("name") or element.get("to", "")
    elif path := element.get("path") or element.get("source"):
        yield "part", path
    elif tag == "path":
        yield "item", element.get("start", "")
    elif "name" not in element.attrib:
        if text:
            yield "item", text
        yield "field", _FIELDS.get(tag, tag.replace("-", "_"))


def _tag(element: etree._Element) -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def _child_text(element: etree._Element, tag: str) -> str:
    return next((trim(child.text or "") for child in element if _tag(child) == tag), "")


def _dedented(text: str | None) -> str:
    first, _, rest = (text or "").partition("\n")
    lines = "\n".join(line.rstrip() for line in rest.split("\n"))
    return f"{first.strip()}\n{textwrap.dedent(lines)}".strip("\n")


def _masked(comment: Comment, finders: Sequence[SecretFinder]) -> str:
    text = comment.text
    if comment.is_beside_secret:
        text = re.sub(r"(<(?:value|arg\w*)>)(?!\s*\$\{)[^<]+", rf"\1{MASK}", text)
    for finder in finders:
        text = finder.vault.redact(finder.vault.redact_xml(text, finder.is_secret))
    lines = (_without_named_secret(line, finders[0].is_secret) for line in text.split("\n"))
    return re.sub(
        r"""[^\s<>"'=]+""",
        lambda word: MASK if spotting.looks_random(word[0]) else word[0],
        "\n".join(lines),
    )


def _without_named_secret(line: str, is_secret: Callable[[str], bool]) -> str:
    """As in `password = x`, or `the password is x`. In prose, a plain word is most often not it."""
    for found in _NAMED_VALUE.finditer(line):
        rest = line[found.end() :]
        first, _, more = rest.partition(" ")
        is_value = found[2] or not more.strip() or not first.rstrip(".,;").isalpha()
        if is_secret(found[1]) and is_value and not rest.startswith((MASK, "${")):
            return line[: found.end()] + MASK
    return line
