"""Splits one `${...}` into tokens."""

import re
from typing import Literal, NamedTuple

from airflow_oozie.core import limits
from airflow_oozie.el.errors import ELSyntaxError, ELUnsupported

Kind = Literal["float", "integer", "string", "name", "symbol", "end"]

_TOKEN = re.compile(
    r"""(?P<float>(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|[0-9]+[eE][+-]?[0-9]+)
      | (?P<integer>[0-9]+)
      | (?P<string>'(?:[^'\\]|\\['"\\])*+'|"(?:[^"\\]|\\['"\\])*+")
      | (?P<name>(?:[^\W\d]|\$)[\w$]*)
      | (?P<symbol>&&|\|\||[<>=!+]=|->|[-+*/%<>!?:.,;=()\[\]{}])""",
    re.VERBOSE,
)
_BLANKS = re.compile(r"[ \t\r\n]*")
_WORDS = {
    "and": "&&",
    "or": "||",
    "not": "!",
    "eq": "==",
    "ne": "!=",
    "lt": "<",
    "gt": ">",
    "le": "<=",
    "ge": ">=",
    "div": "/",
    "mod": "%",
} | {word: word for word in ("empty", "true", "false", "null", "instanceof")}
_LONGEST_EXCERPT = 200


class Lexeme(NamedTuple):
    kind: Kind
    text: str
    """The lexeme's text. An operator that is spelt as a word has its symbol here."""
    start: int


def tokenize(text: str, start: int) -> list[Lexeme]:
    """The tokens of the expression that opens at `start`. The last one is its closing brace."""
    tokens: list[Lexeme] = []
    braces = brackets = 0
    position = start + 2
    while True:
        if blanks := _BLANKS.match(text, position):
            position = blanks.end()
        found = _TOKEN.match(text, position)
        if found is None:
            raise ELSyntaxError(f"{_fault(text[position : position + 1])} {excerpt(text, start)}")
        kind: Kind = found.lastgroup  # type: ignore[assignment]
        word = found[0]
        braces += (word == "{") - (word == "}")
        if braces < 0:
            return [*tokens, Lexeme("end", word, position)]
        # The parser would refuse it too, but only after all of it had been split.
        brackets += (word in ("(", "[")) - (word in (")", "]"))
        if brackets > limits.EL_DEPTH:
            raise too_deep(text, start)
        if word in _WORDS:
            kind, word = "symbol", _WORDS[word]
        tokens.append(Lexeme(kind, word, position))
        position = found.end()


def too_deep(text: str, start: int) -> ELUnsupported:
    return ELUnsupported(f"nesting exceeds the limit of {limits.EL_DEPTH} {excerpt(text, start)}")


def excerpt(text: str, start: int) -> str:
    """Names the expression at `start` without the text after it, which may hold a password."""
    closed = re.match(r"..(?:(?![$#]\{)[^}])*\}", text[start : start + _LONGEST_EXCERPT])
    if closed:
        return f"in `{closed[0]}`"
    opening = re.match(r"..\s*[\w:.]{0,40}", text[start:])
    return f"in `{opening[0] if opening else ''}...`"


def _fault(character: str) -> str:
    if not character:
        return "the closing `}` is missing"
    if character in "'\"":
        return "a string is not closed, or has an escape other than \\\\, \\' and \\\","
    return f"unexpected `{character}`"
