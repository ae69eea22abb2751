"""The changes to a value that Oozie put into an action's XML text and parsed again."""

import re
from collections.abc import Mapping

from lxml import etree

from airflow_oozie import el

_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def decoded(value: str) -> str:
    """`x&amp;y` reached an action as `x&y`. Anything that is not plain XML text stays as it is."""
    if "&" not in value or "<" in value:
        return value
    parsed = _parse(value)
    return value if parsed is None else parsed.text or ""


def escaped(value: str) -> str:
    """A variable as the evaluator held it: escaped only if it would have been ill-formed."""
    if not re.search(r"[&<]|\]\]>", value) or _parse(value) is not None:
        return value
    return el.escape_xml(value)


def variables(properties: Mapping[str, str], *, in_xml: bool) -> dict[str, object]:
    """The EL variables for an action or decision, or else for a kill message."""
    convert = decoded if in_xml else escaped
    named = {k: convert(v) for k, v in properties.items() if _IDENTIFIER.fullmatch(k)}
    return {**named, **el.CONSTANTS}


def _parse(content: str) -> etree._Element | None:
    parser = etree.XMLParser(resolve_entities=False, no_network=True)
    try:
        return etree.fromstring(f"<value>{content}</value>".encode(errors="replace"), parser)
    except etree.XMLSyntaxError:
        return None
