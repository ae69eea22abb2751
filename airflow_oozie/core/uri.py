"""Paths as Hadoop's `Path` class reads them: no percent escapes, queries or fragments."""

import re
from dataclasses import dataclass, replace

_PARTS = re.compile(r"(?:([A-Za-z][A-Za-z0-9+.-]*):(?=/))?(?://([^/]*))?(.*)", re.DOTALL)


@dataclass(frozen=True)
class Uri:
    scheme: str
    authority: str
    path: str

    @classmethod
    def parse(cls, text: str) -> "Uri":
        match = _PARTS.fullmatch(text)
        assert match
        scheme, authority, path = match.groups("")
        return cls(scheme.lower(), authority, _normalise(path or ("/" if authority else "")))

    @property
    def is_absolute(self) -> bool:
        return self.path.startswith("/")

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def parent(self) -> "Uri":
        return self.at(self.path.rpartition("/")[0] or "/")

    def at(self, path: str) -> "Uri":
        """Gives the URI of another path on the same file system."""
        return replace(self, path=_normalise(path))

    def resolve(self, text: str) -> "Uri":
        """Gives the URI that `text` means to a program whose working folder this is."""
        other = Uri.parse(text)
        if other.scheme and (other.authority or other.scheme != self.scheme):
            return other
        if other.authority:
            return replace(other, scheme=self.scheme)
        return self.at(other.path) if other.is_absolute else self / other.path

    def __truediv__(self, name: str) -> "Uri":
        return self.at(f"{self.path}/{name}")

    def __str__(self) -> str:
        prefix = f"{self.scheme}://" if self.scheme else "//" if self.authority else ""
        return f"{prefix}{self.authority}{self.path}"


def _normalise(path: str) -> str:
    # As in Java, a `..` that climbs past the start stays, so that storage can refuse it.
    kept: list[str] = []
    for name in path.split("/"):
        if name == ".." and kept and kept[-1] != "..":
            kept.pop()
        elif name not in ("", "."):
            kept.append(name)
    return "/" * path.startswith("/") + "/".join(kept)
