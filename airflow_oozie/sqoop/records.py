"""Splits delimited text into records, a few megabytes at a time."""

import codecs
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, repeat

from airflow_oozie.sqoop.columns import NULL
from airflow_oozie.sqoop.delimiters import NO_NULL_STRING, Delimiters
from airflow_oozie.sqoop.errors import SqoopError

_LONGEST_RECORD = 64 << 20
_MYSQL_ESCAPES = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a"}


@dataclass(frozen=True)
class Batch:
    """Records that have the same number of fields, held by column."""

    file: str
    lines: Sequence[int]
    columns: Sequence[list[str]]
    unsplit: "Unsplit | None" = None
    """The text that stands in place of the columns, if the fast path took it."""

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice) -> "Batch":
        return Batch(self.file, self.lines[rows], [column[rows] for column in self.columns])

    def where(self, index: int = 0) -> str:
        return f"{self.file}, line {self.lines[index]}"


@dataclass(frozen=True)
class Unsplit:
    bulk: bytes
    split: Callable[[], Iterator[Batch]]


class RecordReader:
    """Reads one file. A blank line is a batch with no columns."""

    def __init__(
        self,
        file: str,
        delimiters: Delimiters,
        fast_path: Callable[[str], bytes | None] | None = None,
        first_line: int = 1,
    ) -> None:
        self._fast_path = fast_path
        self._file = file
        self._delimiters = d = delimiters
        self._line = first_line
        # Hadoop ends a line at any of the three usual endings. MySQL's loader does not.
        self._any_ending = d.record == "\n" and d.style != "mysql"
        self._field = _field_pattern(d, self._any_ending)
        self._bare_nulls = _bare_nulls(d)

    def read(self, chunks: Iterable[bytes], encoding: str = "utf-8-sig") -> Iterator[Batch]:
        decoder = codecs.getincrementaldecoder(encoding)("surrogateescape")
        record = self._delimiters.record
        pending = ""
        for chunk in chunks:
            pending += decoder.decode(chunk)
            end = pending.rfind(record) + 1
            if not end and self._any_ending:
                end = pending.rfind("\r", 0, -1) + 1
            pending = (yield from self._split(pending[:end])) + pending[end:]
            if len(pending) > _LONGEST_RECORD:
                raise self._error("the record never ends. Are the delimiters right?")
        pending += decoder.decode(b"", final=True)
        if record != "\n":
            pending = pending.removesuffix("\n")
        if pending and (yield from self._split(pending.removesuffix(record) + record)):
            raise self._error("the file ends inside an enclosed field, or with an escape")

    def _error(self, problem: str) -> SqoopError:
        return SqoopError(f"{self._file}, line {self._line}: {problem}")

    def _split(self, text: str) -> Generator[Batch, None, str]:
        """Gives back the start of a record that goes on in the next chunk."""
        if not text:
            return ""
        if batch := self._take_fast_path(text) or self._split_plain(text):
            self._line += len(batch)
            yield batch
            return ""
        numbered, rest = self._tokenise(text)
        for _, group in groupby(numbered, key=lambda record: len(record[1])):
            lines, rows = zip(*group, strict=True)
            yield Batch(self._file, lines, [list(column) for column in zip(*rows, strict=True)])
        return rest

    def _take_fast_path(self, text: str) -> Batch | None:
        if self._fast_path is None or (bulk := self._fast_path(text)) is None:
            return None
        later = RecordReader(self._file, self._delimiters, first_line=self._line)
        lines = range(self._line, self._line + text.count("\n"))
        return Batch(self._file, lines, [], Unsplit(bulk, lambda: later._split(text)))

    def _split_plain(self, text: str) -> Batch | None:
        """The quick way, for text in which nothing is enclosed, escaped or ragged."""
        d = self._delimiters
        if d.always_enclose or (d.enclose and d.enclose in text):
            return None
        if self._any_ending and "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        lines = text.split(d.record)[:-1]
        counts = set(map(str.count, lines, repeat(d.field)))
        if len(counts) != 1 or (counts == {0} and "" in lines):
            return None
        fields = text[:-1].replace(d.record, d.field).split(d.field)
        if d.escape and d.escape in text:
            marker = f"{d.escape}N"
            if marker not in self._bare_nulls or text.count(d.escape) != fields.count(marker):
                return None
        width = counts.pop() + 1
        columns = [fields[index::width] for index in range(width)]
        for index, column in enumerate(columns):
            if any(null in column for null in self._bare_nulls):
                columns[index] = [NULL if f in self._bare_nulls else f for f in column]
        return Batch(self._file, range(self._line, self._line + len(lines)), columns)

    def _tokenise(self, text: str) -> tuple[list[tuple[int, list[str]]], str]:
        d = self._delimiters
        records: list[tuple[int, list[str]]] = []
        fields: list[str] = []
        start = position = 0
        while position < len(text):
            found = self._field.match(text, position)
            assert found
            position = found.end()
            if found["end"] is None:
                if text[position:] in ("", d.escape) or found["enclosed"] is found["bare"] is None:
                    break
                raise self._error(f"field {len(fields) + 1} goes on after its closing {d.enclose}")
            if d.always_enclose and found["bare"] and found["bare"][0] != d.escape:
                raise self._error(f"field {len(fields) + 1} does not begin with {d.enclose}")
            fields.append(self._value(found))
            if found["end"] != d.field:
                is_blank = found.start("end") == start
                records.append((self._line, [] if is_blank else fields))
                self._line += max(1, text.count(d.record, start, position))
                fields, start = [], position
        return records, text[start:]

    def _value(self, found: re.Match[str]) -> str:
        d = self._delimiters
        text = found["bare"]
        if text is None:
            text = found["enclosed"]
            if d.escape and d.escape in text and d.escape != d.enclose:
                pattern = f"{re.escape(d.escape)}(.)|{re.escape(d.enclose)}({re.escape(d.enclose)})"
                return re.sub(pattern, self._unescape, text, flags=re.DOTALL)
            return text.replace(d.enclose * 2, d.enclose)
        if text in self._bare_nulls:
            return NULL
        if d.escape and d.escape in text and d.escape != d.enclose and d.style != "csv":
            return re.sub(f"{re.escape(d.escape)}(.)", self._unescape, text, flags=re.DOTALL)
        return text

    def _unescape(self, found: re.Match[str]) -> str:
        letter = found[1] or found[2]
        return _MYSQL_ESCAPES.get(letter, letter) if self._delimiters.style == "mysql" else letter


def _bare_nulls(d: Delimiters) -> set[str]:
    """What a database's loader reads as NULL, unless it is enclosed."""
    if d.style == "mysql":
        return {f"{d.escape}N", "NULL"} if d.enclose else {f"{d.escape}N"}
    return {""} if d.style == "csv" and d.null_string == NO_NULL_STRING else set()


def _field_pattern(d: Delimiters, any_ending: bool) -> re.Pattern[str]:
    """Sqoop's `RecordParser`, and besides that a doubled encloser, on which it failed."""
    escape = re.escape(d.escape) if d.escape != d.enclose else ""
    ends = re.escape(d.field + d.record) + "\r" * any_ending
    end = f"(?P<end>\r\n|[{ends}])?" if any_ending else f"(?P<end>[{ends}])?"
    bare = f"[^{ends}]*+"
    if escape and d.style != "csv":
        bare = f"(?:[^{ends}{escape}]++|{escape}.)*+"
    if not d.enclose:
        return re.compile(f"(?:(?P<bare>{bare})|(?P<enclosed>)){end}", re.DOTALL)
    quote = re.escape(d.enclose)
    inside = f"(?:[^{quote}{escape}]++|{quote}{quote}{f'|{escape}.' if escape else ''})*+"
    field = f"(?:{quote}(?P<enclosed>{inside}){quote}|(?!{quote})(?P<bare>{bare}))"
    return re.compile(f"(?:{field}{end})?", re.DOTALL)
