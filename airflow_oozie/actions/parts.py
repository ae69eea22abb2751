"""Declares how an action's XML maps to the fields of a frozen dataclass.

The same declaration drives reading, evaluation, the operator's keyword arguments and the
generated Python, so an action type says it once.
"""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeVar, cast

T = TypeVar("T")


@dataclass(frozen=True)
class Part:
    """An XML element, read into fields. Text is EL until `map_text` has evaluated it."""

    tag: ClassVar[str]
    grammar: ClassVar[str]
    """The content that the element may hold; see `files.schema.check_shape`."""


@dataclass(frozen=True)
class Source:
    kind: Literal["attribute", "text", "texts", "flag", "configuration", "part", "parts"]
    names: tuple[str, ...]
    types: tuple[type[Part], ...] = ()


def _source(source: Source) -> Mapping[str, Source]:
    return {"xml": source}


def attribute(name: str) -> Mapping[str, Source]:
    """Field metadata: an attribute's text."""
    return _source(Source("attribute", (name,)))


def text(*tags: str) -> Mapping[str, Source]:
    """Field metadata: the text of the child that has one of these tags."""
    return _source(Source("text", tags))


def texts(tag: str) -> Mapping[str, Source]:
    """Field metadata: the texts of all children with this tag, as a list."""
    return _source(Source("texts", (tag,)))


def flag(tag: str) -> Mapping[str, Source]:
    """Field metadata: whether this empty child is present."""
    return _source(Source("flag", (tag,)))


def configuration() -> Mapping[str, Source]:
    """Field metadata: the `<configuration>` child, as a dict."""
    return _source(Source("configuration", ("configuration",)))


def part(part_type: type[Part]) -> Mapping[str, Source]:
    """Field metadata: one child that has fields of its own."""
    return _source(Source("part", (), (part_type,)))


def parts(*types: type[Part], within: str | None = None) -> Mapping[str, Source]:
    """Field metadata: all children of these types, in order, optionally inside one wrapper."""
    return _source(Source("parts", (within,) if within else (), types))


def map_text(value: T, change: Callable[[str], str]) -> T:
    """A copy of a part, list or dict with `change` applied to every string in it."""
    changed: Any = value
    if isinstance(value, str):
        changed = change(value)
    elif isinstance(value, Part):
        fields = {
            f.name: map_text(getattr(value, f.name), change) for f in dataclasses.fields(value)
        }
        changed = dataclasses.replace(value, **fields)
    elif isinstance(value, Mapping):
        changed = {change(name): map_text(item, change) for name, item in value.items()}
    elif isinstance(value, list | tuple):
        changed = [map_text(item, change) for item in value]
    return cast(T, changed)
