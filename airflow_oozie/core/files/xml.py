"""XML as a small immutable tree that remembers files and lines. Nothing is ever fetched."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from lxml import etree

from airflow_oozie.core import limits
from airflow_oozie.core.diagnostics import Location, Refusal
from airflow_oozie.core.files import codes

_DECLARATION = re.compile(r"\A\s*<\?xml\s[^>]*\?>")
_PROLOG = re.compile(r"(?:[^<]|<\?.*?\?>|<!--.*?-->)*+", re.DOTALL)
_FIRST_TAG = re.compile(r"(?:<!.*?)?<(?:[\w.-]+:)?([\w.-]+)([^>]*)", re.DOTALL)
_LONG_TAG = re.compile(r"<(?:[\w.-]++:)?([\w.-]++)[^<>\n]*+\n[^<>]*+>")
_SCHEMA_INSTANCE = "{http://www.w3.org/2001/XMLSchema-instance}"


@dataclass(frozen=True, slots=True, eq=False)
class Element:
    tag: str
    namespace: str
    attributes: Mapping[str, str]
    text: str
    """The element's own text, untrimmed, without comments."""
    children: tuple["Element", ...]
    file: Path
    line: int
    """Where its start tag begins."""
    text_line: int
    """Where that tag ends."""

    @property
    def version(self) -> tuple[int, ...]:
        """The schema version that ends the namespace, such as `(0, 5)`; empty if it has none."""
        return parse_version(self.namespace.rpartition(":")[2])

    def find(self, tag: str) -> "Element | None":
        return next((child for child in self.children if child.tag == tag), None)

    def find_all(self, tag: str) -> list["Element"]:
        return [child for child in self.children if child.tag == tag]

    def walk(self) -> Iterator["Element"]:
        yield self
        for child in self.children:
            yield from child.walk()


def parse_version(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split("."))) if re.fullmatch(r"\d{1,3}(\.\d{1,3})*", text) else ()


def parse_xml(text: str, file: Path) -> Element:
    """Raises `Refusal` unless the text is well formed and within the limits."""
    # The text is decoded already, and editors pad before the declaration. Lines must not move.
    text = _DECLARATION.sub(lambda found: "\n" * found[0].count("\n"), text)
    body = _body_offset(text)
    if text.startswith("<!DOCTYPE", body):
        where = Location(file, text.count("\n", 0, body) + 1)
        raise Refusal(codes.DOCTYPE, where, "a DOCTYPE is not allowed: entities are never expanded")
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )
    try:
        root = etree.fromstring(text.encode(errors="replace"), parser)
    except etree.XMLSyntaxError as error:
        raise _explain(error, text, file) from None
    if root.tag.endswith("}workflow-app") and len(root) > limits.NODES:
        message = f"the workflow has more than the limit of {limits.NODES:,} nodes"
        raise Refusal(codes.OVER_LIMIT, Location(file, _line(root)), message)
    return _convert(root, file, _first_lines(text), depth=1)


def parse_with_comments(text: str) -> etree._Element:
    """Parses XML that `parse_xml` has accepted, and keeps its comments."""
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_pis=True)
    return etree.fromstring(_DECLARATION.sub("", text).encode(errors="replace"), parser)


def first_tag(text: str) -> tuple[str, str]:
    """The root element's name and attribute text, found even if the rest is broken."""
    found = _FIRST_TAG.match(text, _body_offset(text))
    return (found[1], found[2]) if found else ("", "")


def _body_offset(text: str) -> int:
    prolog = _PROLOG.match(text)
    return prolog.end() if prolog else 0


def _explain(error: etree.XMLSyntaxError, text: str, file: Path) -> Refusal:
    where = Location(file, error.lineno or 1)
    # libxml2 quotes the text that it stumbled on after a colon, and that may hold a password.
    cause = re.sub(r", line \d+, column \d+$|: <!--.*", "", error.msg or "", flags=re.DOTALL)
    if "hyphen" in cause.lower():
        message = "a comment holds `--`, which XML forbids"
        return Refusal(codes.MALFORMED_XML, where, message, "Draw the line with `=`, not dashes.")
    if "depth" in cause.lower():
        return _too_deep(where)
    if not text.strip():
        return Refusal(codes.MALFORMED_XML, where, "the file is empty")
    if not re.search(rf"</([\w.-]+:)?{re.escape(first_tag(text)[0])}\s*>", text):
        message = f"the XML is truncated: its root element is never closed ({cause})"
        return Refusal(codes.MALFORMED_XML, where, message, "Restore the end of the file.")
    return Refusal(codes.MALFORMED_XML, where, f"the XML is not well formed: {cause}")


def _too_deep(where: Location) -> Refusal:
    message = f"elements nest deeper than the limit of {limits.XML_DEPTH}"
    return Refusal(codes.OVER_LIMIT, where, message)


def _line(source: etree._Element) -> int:
    line: int = int(source.sourceline or 1)  # type: ignore[call-overload]
    return line


def _first_lines(text: str) -> dict[tuple[str, int], int]:
    """Where each start tag of several lines begins. libxml2 gives only where it ends."""
    firsts, line, position = {}, 1, 0
    for found in _LONG_TAG.finditer(text):
        line += text.count("\n", position, found.start())
        position = found.start()
        firsts[found[1], line + found[0].count("\n")] = line
    return firsts


def _convert(
    source: etree._Element, file: Path, firsts: Mapping[tuple[str, int], int], depth: int
) -> Element:
    line = _line(source)
    if depth > limits.XML_DEPTH:
        raise _too_deep(Location(file, line))
    namespace, _, tag = source.tag.rpartition("}")
    return Element(
        tag=tag,
        namespace=namespace[1:],
        attributes={
            str(name): str(value)
            for name, value in source.items()
            if not str(name).startswith(_SCHEMA_INSTANCE)
        },
        text=(source.text or "") + "".join(child.tail or "" for child in source),
        children=tuple(_convert(child, file, firsts, depth + 1) for child in source),
        file=file,
        line=firsts.get((tag, line), line),
        text_line=line,
    )
