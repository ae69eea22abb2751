"""The rules that say what a secret is. `docs/reference/secrets.md` states them for users."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from airflow_oozie.el.expressions import EXPRESSION
from airflow_oozie.secrets.names import is_secret_name as is_secret_name
from airflow_oozie.secrets.programs import QUOTED, program_secrets

Span = tuple[int, int]

_OPTION = re.compile(rf"(?<![\w-])--?(?P<name>[\w.-]++)[ \t]++(?=(?:{QUOTED}|(?P<bare>[^\s<]++)))")
_ASSIGNMENT = re.compile(r"(?<![\w.-])(?P<name>[\w.-]++)=")
_VALUE_AFTER = {
    ";": re.compile(r"(?P<braced>\{[^}\n]++\})|(?P<bare>[^;\s\"<]++)"),
    "?": re.compile(r"(?P<bare>[^&\s\"<]++)"),
    "&": re.compile(r"(?P<bare>[^&\s\"<]++)"),
    "": re.compile(rf"{QUOTED}|(?P<bare>(?:(?! -)[^\n])++)"),
}
_VALUE = re.compile(rf"{QUOTED}|(?P<bare>[^\s<]++)")
_PORT = r"[\d\0]++(?:[/;?,#](?![^\s@=]{0,256}+@[\w.-]++:\d))"
_HOST = r"[\w\0-]++(?:[.:][\w\0-]++)++(?![^\s/?;,@]*+@)"
# A password may hold `/`, `?` or `@`. It ends at the `@` before a host, or else at the last one.
_IN_ADDRESS = re.compile(
    rf"://[^/\s:@;?\[]*+:(?!{_PORT})(?P<bare>(?:(?!://)[^\s<\"]){{1,256}}?)"
    rf"@(?={_HOST}|(?:(?!://)[^\s<\"@])*+(?!@))"
    r"|jdbc:oracle:\w++:[^/\s@]++/(?P<oracle>[^@\s]++)@"
)
# Whoever has the end of a webhook's URL can post to it.
_IN_WEBHOOK = re.compile(
    r"https?://(?:hooks\.[\w.-]++(?::\d++)?/\w++/|[^\s/]++/bot(?=\d++:)"
    r"|[^\s/]++(?:/[\w.-]++){0,4}?/(?:\w*webhook\w*|hooks?)/(?:send\?key=)?)"
    r"(?P<bare>[^\s<\"']{16,}+)"
)
# Oracle's `user/password@SID`. A Kerberos principal has a host there, or a realm with a dot.
_ORACLE_LOGIN = re.compile(
    r"(?<![^\s=>'\"])(?<!principal[ =])[A-Za-z][\w$#]*+/"
    r"(?!_HOST@|[a-z\d-]++(?:\.[a-z\d-]++){2,}+@|\0++@)(?P<bare>[^\s/<]{1,128})"
    r"@(?![A-Z\d-]++\.[A-Z])[A-Za-z\0][\w.\0]*+(?![^\s<'\"])"
)
_QUOTE = r"""(?:\\?["']|&quot;)"""
_QUOTED_VALUE = re.compile(
    rf"(?<![\w.-])(?P<name>[\w.-]++)(?:{_QUOTE}?[ \t]*+:|[ \t]++=|{_QUOTE}[ \t]*+=)[ \t]*+"
    rf"(?=(?P<quote>{_QUOTE})(?P<bare>(?:(?!(?P=quote))(?:\\.|[^\n\\])){{1,4096}}+)(?P=quote))"
)
_IN_STATEMENT = re.compile(
    rf"(?i:\bidentified\s++by|\b(?:with|encrypted|login)\s++password)\s++(?:{QUOTED})"
    r"|(?i:\b(?:authorization:\s*+(?:bearer|basic|token)|x-[\w-]*(?:api-key|token):))"
    r"[ \t]++(?P<bare>[^\s'\"<]++)"
)
_BETWEEN_ARGUMENTS = re.compile(r"</(?:exec|command|arg\w*+)>\s*+<arg\w*+>")
_XML_PAIRS = re.compile(
    r"<name>\s*+(?P<name>[^<]++)</name>\s*+<value>(?P<bare>(?:<!\[CDATA\[)?[^<]++)<"
    r"|<(?P<tag>password)>(?P<text>(?:<!\[CDATA\[)?[^<]++)<"
    r"|>\s*+--?(?P<option>[\w.-]++)\s*+</\w++>\s*+<arg\w*+(?=>(?P<next>[^<]++)<)"
)
_CHARACTER_RUN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\w-]")


def could_be_secret(value: str) -> bool:
    """`use_token=true` is a switch, whatever its name says."""
    return value.strip().lower() not in {"", "true", "false"}


def looks_random(word: str) -> bool:
    if re.fullmatch(r"[0-9a-f]{32,}|[0-9A-F]{32,}", word):
        return not word.isdigit()
    if len(word) < 10 or re.search(r"^[-/]|[\s.,:(){}\[\]\\]|=[^=]", word):
        return False
    if "/" in word and len(word) < 32:
        return False
    mixed = all(re.search(kind, word) for kind in ("[a-z]", "[A-Z]", r"\d"))
    return mixed and len(_CHARACTER_RUN.findall(word)) / len(word) > 0.38


def is_secret_setting(name: str, value: str) -> bool:
    """Whether a name and a value give a secret away together, though neither would alone."""
    if re.search(r"(?i)web_?hook|hook[._-]?ur[il]", name):
        return bool(re.match(r"https?://[^/]+/[^$]{16}", value))
    return bool(re.search(r"(?i)(key|auth|login|salt)\d*$", name)) and looks_random(value)


def embedded_secrets(text: str) -> list[Span]:
    """Where a command line, URL or `name=value` holds secrets, in order and not overlapping."""
    # Blanks and quotes inside `${...}` end no value.
    plain = EXPRESSION.sub(lambda found: "\0" * len(found[0]), text)
    spans = (span for span in _candidates(plain) if could_be_secret(text[span[0] : span[1]]))
    return without_overlaps(spans)


def secrets_in_arguments(arguments: Sequence[str]) -> list[list[Span]]:
    """Finds, in each word of a command, the secrets that the words before it reveal."""
    words = [EXPRESSION.sub(lambda found: "\0" * len(found[0]), word) for word in arguments]
    # The first may be a command line. In the others, no blank or quote is special.
    line = " ".join([*words[:1], *(re.sub(r"""[\s'"<]""", "_", word) for word in words[1:])])
    spans = without_overlaps(_revealed_by_earlier_words(line))
    found, offset = [], 0
    for argument in arguments:
        end = offset + len(argument)
        found.append([(a - offset, b - offset) for a, b in spans if offset <= a < b <= end])
        offset = end + 1
    return found


def secrets_in_xml(source: str, is_secret: Callable[[str], bool] = is_secret_name) -> list[Span]:
    """The secrets in XML, in comments and unused nodes too."""
    spans = [
        _value_span(found)
        for found in _XML_PAIRS.finditer(source)
        if is_secret((found["name"] or found["tag"] or found["option"]).strip())
    ]
    commands = _BETWEEN_ARGUMENTS.sub(lambda found: " " * len(found[0]), source)
    # A tag ends a value, as the end of a line does.
    commands = re.sub(r"</?[\w:-]++>", lambda found: "\n" * len(found[0]), commands)
    inside = [
        (start, tag.start() if (tag := _BETWEEN_ARGUMENTS.search(source, start, end)) else end)
        for start, end in embedded_secrets(commands)
    ]
    return without_overlaps([*spans, *inside])


def without_overlaps(spans: Iterable[Span]) -> list[Span]:
    """Sorts the spans, and joins those that overlap."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start < joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


def _revealed_by_earlier_words(text: str) -> Iterator[Span]:
    for found in _OPTION.finditer(text):
        if is_secret_name(found["name"]) and not (found["bare"] or "").startswith("--"):
            yield _value_span(found)
    for offset, found in program_secrets(text):
        start, end = _value_span(found)
        yield offset + start, offset + end


def _candidates(text: str) -> Iterator[Span]:
    yield from _revealed_by_earlier_words(text)
    for pattern in (_IN_ADDRESS, _IN_STATEMENT, _IN_WEBHOOK, _ORACLE_LOGIN):
        yield from map(_value_span, pattern.finditer(text))
    for found in _QUOTED_VALUE.finditer(text):
        if is_secret_name(found["name"]):
            yield found.span("bare")
    for found in _ASSIGNMENT.finditer(text):
        if is_secret_name(found["name"]):
            before = text[max(found.start() - 1, 0) : found.start()]
            if value := _VALUE_AFTER.get(before, _VALUE).match(text, found.end()):
                yield _value_span(value)


def _value_span(found: re.Match[str]) -> Span:
    group = found.lastgroup or 0
    start, end = found.span(group)
    return (start + 1, end - 1) if group in {"single", "double", "braced"} else (start, end)
