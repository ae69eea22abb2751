"""Holds the secret values that one process knows, to mask them or pass them on by name."""

import functools
import html
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from urllib.parse import quote, quote_plus

from airflow_oozie.el.expressions import EXPRESSION
from airflow_oozie.errors import SetupError
from airflow_oozie.secrets import spotting
from airflow_oozie.secrets.coincidence import OrdinaryUses, is_ordinary_word

MASK = "***"
_SHORTEST_MASKED_INSIDE_WORDS = 4
# Every engine's log is full of these, and they are favourite passwords too.
_ALWAYS_PUBLIC = "org.apache.hadoop.hive.oozie.sqoop.pig.spark.airflow"
_MORE_THAN_A_PASSWORD = re.compile(r""":[/@\w]|\s-|["']\s*:|\s\w+/""")
_SEAL = re.compile("⟦(?:([^⟧]+)#(\\d+))?⟧")


@dataclass(frozen=True)
class Secret:
    """Stands for a secret, which is read from an Airflow Variable when a task runs.

    :param variable: The name of the Variable.
    :param value: The secret itself. Only the loader sets it, for a dropped-in application whose own
        files hold the value.
    :param is_whole: False for a value such as a URL, of which only the password is secret.
    """

    variable: str
    value: str | None = field(default=None, repr=False, compare=False)
    is_whole: bool = field(default=True, repr=False, compare=False)


class Vault:
    def __init__(
        self,
        fetch: Callable[[str], str | None] = lambda variable: None,
        on_hide: Callable[[str], None] = lambda value: None,
        captured: Callable[[str], str | None] = lambda reference: None,
    ) -> None:
        """`fetch` reads a job's own Variable. `captured` opens a secret that an action printed."""
        self._captured = captured
        self._fetch = fetch
        self._on_hide = on_hide
        self._hidden: set[str] = set()
        self._spellings: dict[str, list[str]] = {}
        self._public: dict[int, object] = {}
        self._public_text: str | None = None
        self._ordinary: dict[str, OrdinaryUses | None] = {}

    def publish(self, *written: object) -> None:
        """Notes what anyone may read: a job or definition whose secrets have been taken out.

        A secret that is also an ordinary word there is left alone in such ordinary uses.
        """
        self._public.update({id(part): part for part in written})
        self._public_text, self._ordinary = None, {}

    def reveal(self, secret: Secret) -> str:
        value = self._fetch(secret.variable) if secret.value is None else secret.value
        if value is None:
            raise SetupError(f"A secret is missing: set the Airflow Variable `{secret.variable}`.")
        self.keep(secret.variable, value)
        return value

    def keep(self, variable: str, value: str) -> None:
        """Registers a value that every task of the run can reveal. Of a URL, only its password."""
        spans = spotting.embedded_secrets(value) if _MORE_THAN_A_PASSWORD.search(value) else []
        pieces = [value[start:end] for start, end in spans] or [value]
        literals = [text for piece in pieces for text in EXPRESSION.split(piece) if text]
        # A password may hold `${x}`, which stays as it is while `x` is not defined.
        literals += [
            piece for piece in pieces if piece not in literals and EXPRESSION.sub("", piece)
        ]
        self._spellings[variable] = [form for text in literals for form in _spellings(text)]
        for text in literals:
            self.hide(text)

    def hide(self, value: str) -> None:
        for form in _spellings(value):
            if spotting.could_be_secret(form) and form not in self._hidden:
                self._hidden.add(form)
                # Airflow's own masker would take out every use of the word.
                if not self._ordinary_uses(form):
                    self._on_hide(form)

    def holds_secret(self, text: str, name: str = "") -> bool:
        """`name`, here and below, is what the text is the value of."""
        return any(self._occurrences(self._hidden, text, name))

    def distinctive_secrets(self, text: str) -> set[str]:
        found = (match[0] for match in self._occurrences(self._hidden, text, ""))
        return {
            secret
            for secret in found
            if len(secret) >= _SHORTEST_MASKED_INSIDE_WORDS and not self._ordinary_uses(secret)
        }

    def redact(self, text: str, name: str = "") -> str:
        """Masks the known secrets, and whatever else stands where a secret would."""
        known = (found.span() for found in self._occurrences(self._hidden, text, name))
        return _mask(text, [*known, *spotting.embedded_secrets(text)])

    def secrets_in_source(
        self, source: str, is_secret: Callable[[str], bool] = spotting.is_secret_name
    ) -> list[spotting.Span]:
        """Finds the secrets in a file that people wrote.

        Only its position there makes an ordinary word a secret.
        """
        distinctive = [value for value in self._hidden if not self._ordinary_uses(value)]
        known = (found.span() for found in self._occurrences(distinctive, source, ""))
        return [*known, *spotting.secrets_in_xml(source, is_secret)]

    def source_holds_secret(self, source: str) -> bool:
        return any(self.holds_secret(source[a:b]) for a, b in self.secrets_in_source(source))

    def redact_xml(
        self, source: str, is_secret: Callable[[str], bool] = spotting.is_secret_name
    ) -> str:
        return _mask(source, self.secrets_in_source(source, is_secret))

    def seal(self, text: str, name: str = "") -> str:
        """Swaps kept secrets for their names, so that the text can be stored."""
        seals = {
            form: f"⟦{variable}#{index}⟧"
            for variable, forms in self._spellings.items()
            for index, form in reversed(list(enumerate(forms)))
        }
        # Escaping the bracket keeps a user's text from naming a secret.
        seals["⟦"] = "⟦⟧"
        pieces, position = [], 0
        for found in self._occurrences(seals, text, name):
            pieces += [text[position : found.start()], seals[found[0]]]
            position = found.end()
        return "".join(pieces) + text[position:]

    def unseal(self, text: str) -> str:
        def open_seal(found: re.Match[str]) -> str:
            if found[1] is None:
                return "⟦"
            if found[1] not in self._spellings:
                # A seal cannot ask for a Variable that is none of the job's own.
                if (value := self._captured(found[1])) is None:
                    raise SetupError(
                        f"The secret `{found[1]}` was removed after this run began. Restore it, "
                        "or clear the run."
                    )
                self.keep(found[1], value)
            return self._spellings[found[1]][int(found[2])]

        return _SEAL.sub(open_seal, text)

    def _occurrences(
        self, secrets: Collection[str], text: str, name: str
    ) -> Iterator[re.Match[str]]:
        positions = functools.cache(lambda: spotting.embedded_secrets(text))
        for found in _pattern(secrets).finditer(text) if secrets else ():
            uses, (start, end) = self._ordinary_uses(found[0]), found.span()
            if (
                uses is None
                or spotting.is_secret_name(name)
                or not uses.include(text, start, end, name)
                or any(a < end and start < b for a, b in positions())
            ):
                yield found

    def _ordinary_uses(self, secret: str) -> OrdinaryUses | None:
        if secret not in self._ordinary and is_ordinary_word(secret):
            if self._public_text is None:
                self._public_text = f"{_ALWAYS_PUBLIC} {list(self._public.values())!r}"
            self._ordinary[secret] = OrdinaryUses.of(secret, self._public_text)
        return self._ordinary.get(secret)


def visible(sealed: Mapping[str, str]) -> dict[str, str]:
    """Sealed values as a person may see them."""
    return {
        name: MASK
        if spotting.is_secret_name(name) and spotting.could_be_secret(value)
        else _SEAL.sub(lambda found: MASK if found[1] else "⟦", value)
        for name, value in sealed.items()
    }


def _spellings(value: str) -> list[str]:
    escaped = html.escape(value, quote=False)
    return [value, quote_plus(value), quote(value, safe=""), escaped, html.unescape(value)]


def _pattern(values: Iterable[str]) -> re.Pattern[str]:
    return re.compile(
        "|".join(
            rf"(?<!\w){value}(?!\w)"
            if value.isalnum() and len(value) < _SHORTEST_MASKED_INSIDE_WORDS
            else re.escape(value)
            for value in sorted(values, key=lambda value: (-len(value), value))
        )
    )


def _mask(text: str, spans: Iterable[spotting.Span]) -> str:
    pieces, position = [], 0
    for start, end in spotting.without_overlaps(spans):
        if not EXPRESSION.fullmatch(text[start:end].strip()):
            pieces += [text[position:start], MASK, "\n" * text.count("\n", start, end)]
            position = end
    return "".join(pieces) + text[position:]
