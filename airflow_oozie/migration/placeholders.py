"""Secrets in a file from the cluster: finding them, and leaving placeholders where they stood."""

import itertools
import re

from airflow_oozie.converter.read.secret_files import secrets_in
from airflow_oozie.converter.read.secret_finder import SecretFinder
from airflow_oozie.secrets import spotting
from airflow_oozie.secrets.vault import MASK

_PLACEHOLDER = re.compile(rf"\$\{{\w+_secret_\d+\}}|{re.escape(MASK)}")
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)


def with_placeholders(xml: str, finder: SecretFinder, label: str) -> tuple[str, list[str]]:
    """The definition with a property in each secret's place, and the names of those properties."""
    comments = [comment.span() for comment in _COMMENT.finditer(xml)]
    names: dict[str, str] = {}
    pieces, position = [], 0
    for start, end in secrets_in(xml, finder):
        placeholder = MASK
        if not any(first <= start < last for first, last in comments):
            name = names.setdefault(xml[start:end], f"{label}_secret_{len(names) + 1}")
            placeholder = f"${{{name}}}"
        pieces += [xml[position:start], placeholder]
        position = end
    return "".join(pieces) + xml[position:], list(names.values())


def masked(text: str, finder: SecretFinder) -> str:
    """Masks a text's secrets, and words that only look random, since no compiler has judged it."""
    words = re.finditer(r"""[^\s<>"'=]++""", text)
    spans = [*secrets_in(text, finder), *(w.span() for w in words if spotting.looks_random(w[0]))]
    edges = [0, *itertools.chain(*spotting.without_overlaps(spans)), len(text)]
    return MASK.join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def has_placeholder(line: str) -> bool:
    return _PLACEHOLDER.search(line) is not None


def fits(line: str, pulled: str) -> bool:
    """Whether `pulled` is that line, with placeholders for parts of it."""
    first, *middle, last = map(re.escape, _PLACEHOLDER.split(pulled))
    inner = "".join(f"(?>.+?{piece})" for piece in middle)
    return re.fullmatch(f"{first}{inner}.+{last}", line) is not None
