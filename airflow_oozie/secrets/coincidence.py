"""Tells a password that is an ordinary word from the same word in its ordinary uses.

With the password `orders`, showing `/data/***/2024` would tell it to anyone who knows the folder.
"""

import re
from dataclasses import dataclass

from airflow_oozie.secrets import spotting

_LABEL = re.compile(r"(\w+)\W*\Z")
_JOINED_BEFORE = re.compile(r"(?:[\w/]|\w[.-])\Z")
_SHORT_OPTION = re.compile(r"(?<![\w-])-\w\Z")
_JOINED_AFTER = re.compile(r"[\w/]|[.-]\w")
_CONTEXT = 80


@dataclass(frozen=True)
class OrdinaryUses:
    labels: frozenset[str]
    """The words that it follows in the application, such as `db_user` or `table`."""

    @classmethod
    def of(cls, secret: str, public: str) -> "OrdinaryUses | None":
        """Finds where the application also spells a secret out for some other purpose.

        The result is None if it does not.
        """
        if not is_ordinary_word(secret):
            return None
        spans = (found.span() for found in re.finditer(re.escape(secret), public))
        pending = {
            _label(public, start)
            for start, end in spans
            if _is_joined(public, start, end) or not spotting.is_secret_name(_label(public, start))
        }
        labels: set[str] = set()
        while pending:
            labels.add(label := pending.pop())
            if label and not spotting.is_secret_name(label):
                # Given `db_user=orders`, it also follows whatever `${db_user}` follows.
                uses = re.finditer(rf"\$\{{[^{{}}]*\b{label}\W{{0,2}}\}}", public)
                pending |= {_label(public, use.start()) for use in uses} - labels
        return cls(frozenset(labels)) if labels else None

    def include(self, text: str, start: int, end: int, name: str) -> bool:
        """Whether this is one of them. `name` is what the whole text is the value of."""
        label = _label(text, start) or _label(name, len(name))
        is_labelled = bool(label) and label in self.labels and not spotting.is_secret_name(label)
        return is_labelled or _is_joined(text, start, end)


def is_ordinary_word(value: str) -> bool:
    """Whether somebody might also call a folder, a table or a user this."""
    kinds = sum(bool(re.search(kind, value)) for kind in ("[a-z]", "[A-Z]", r"\d"))
    return bool(re.fullmatch(r"[\w.-]+", value)) and kinds < 3 and not spotting.looks_random(value)


def _label(text: str, start: int) -> str:
    found = _LABEL.search(text[max(start - _CONTEXT, 0) : start])
    return found[1] if found else ""


def _is_joined(text: str, start: int, end: int) -> bool:
    """Whether it is a part of a longer name or path."""
    before = text[max(start - 3, 0) : start]
    if _SHORT_OPTION.search(before) or text.startswith("@", end):
        return False
    return bool(_JOINED_BEFORE.search(before) or _JOINED_AFTER.match(text, end))
