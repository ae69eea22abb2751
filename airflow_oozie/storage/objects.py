"""Folders, as Hadoop sees them, over a flat store of keys."""

import contextlib
import io
import tempfile
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from typing import Any, BinaryIO, TypeVar

from airflow_oozie.storage.base import FileEntry, FileSystem

T = TypeVar("T")
_READ_BYTES = 8 << 20


@dataclass(frozen=True)
class Item:
    key: str
    """The object's key, without a leading slash. A folder's may have a trailing one."""
    size: int = 0
    is_folder: bool = False
    version: str | None = None
    modified: datetime | None = None

    def entry(self, name: str) -> FileEntry:
        milliseconds = round(self.modified.timestamp() * 1000) if self.modified else 0
        return FileEntry(name, self.is_folder, self.size, modified=milliseconds)


class ObjectStore(FileSystem):
    """A folder exists if it has a marker, or if any key lies below it."""

    sibling_marker = ""
    """The ending of an empty key that other clients put beside a folder, to mark it."""

    @abstractmethod
    def translating(self) -> contextlib.AbstractContextManager[None]:
        """Turns the client's exceptions into `OSError`."""

    @abstractmethod
    def head(self, key: str) -> Item | None: ...

    @abstractmethod
    def listing(self, prefix: str, *, deep: bool) -> Iterable[Item]:
        """Every page of the keys that begin so, or unless `deep` only of the next level."""

    @abstractmethod
    def has_keys(self, prefix: str) -> bool: ...

    @abstractmethod
    def read(self, item: Item, start: int, end: int) -> bytes: ...

    @abstractmethod
    def upload(self, key: str, file: str) -> None: ...

    @abstractmethod
    def mark_folder(self, key: str) -> None: ...

    @abstractmethod
    def copy(self, item: Item, key: str) -> None: ...

    @abstractmethod
    def remove(self, items: Sequence[Item]) -> None: ...

    def status(self, path: str) -> FileEntry | None:
        key, name = path[1:], path.rpartition("/")[2]
        with self.translating():
            if not key:
                # This fails if the container is absent, which must not read as an empty one.
                self.has_keys("")
                return FileEntry(name, is_folder=True)
            item = self.head(key)
            if item and (item.is_folder or item.size):
                return item.entry(name)
            if self.has_keys(f"{key}/"):
                return FileEntry(name, is_folder=True)
            if not item and self._marker_beside(key):
                return FileEntry(name, is_folder=True)
        return item.entry(name) if item else None

    def entries(self, folder: str) -> Iterable[FileEntry]:
        prefix = f"{folder[1:]}/".lstrip("/")
        found: dict[str, FileEntry] = {}
        with self.translating():
            for item in self.listing(prefix, deep=False):
                name = item.key.removeprefix(prefix).rstrip("/")
                if self.sibling_marker and name.endswith(self.sibling_marker) and not item.size:
                    name = name.removesuffix(self.sibling_marker)
                    found[name] = FileEntry(name, is_folder=True)
                elif name not in found or item.is_folder:
                    found[name] = item.entry(name)
        return found.values()

    def open(self, path: str) -> BinaryIO:
        with self.translating():
            item = self.head(path[1:])
        if item is None:
            raise FileNotFoundError(f"File does not exist: {path}")

        def read(start: int, end: int) -> bytes:
            with self.translating():
                return self.read(item, start, end)

        return ranged_reader(read, item.size)

    @contextlib.contextmanager
    def create(self, path: str) -> Iterator[BinaryIO]:
        with spooled() as (stream, file):
            yield stream
            stream.close()
            with self.translating():
                self.upload(path[1:], file)

    def mkdir(self, path: str) -> None:
        with self.translating():
            self.mark_folder(path[1:])

    def delete(self, path: str) -> None:
        with self.translating():
            self._remove([path], self._everything(path[1:]))

    def delete_files(self, paths: Sequence[str]) -> None:
        with self.translating():
            self._remove(paths, [Item(path[1:]) for path in paths])

    def rename(self, source: str, target: str) -> bool:
        """Copies everything before it removes anything, and `_SUCCESS` last."""
        old, new = source[1:], target[1:]
        with self.translating():
            items = self._everything(old)
            for is_marker in (False, True):
                some = [i for i in items if i.key.endswith("/_SUCCESS") == is_marker]
                in_parallel(lambda item: self.copy(item, new + item.key[len(old) :]), some)
            self._remove([source], items)
        return True

    def _everything(self, key: str) -> list[Item]:
        # The slash is what spares `day=10` when `day=1` goes.
        return [
            *self.listing(f"{key}/", deep=True),
            *filter(None, [self.head(key), self._marker_beside(key)]),
        ]

    def _marker_beside(self, key: str) -> Item | None:
        item = self.head(key + self.sibling_marker) if self.sibling_marker else None
        return item if item and not item.size else None

    def _remove(self, paths: Sequence[str], items: Sequence[Item]) -> None:
        # Without a marker of its own, a parent would vanish with its last child.
        for parent in dict.fromkeys(path[1:].rpartition("/")[0] for path in paths):
            if parent and not self.head(parent):
                self.mark_folder(parent)
        # Nobody may see `_SUCCESS` beside half of the data.
        self.remove([item for item in items if item.key.endswith("/_SUCCESS")])
        self.remove([item for item in items if not item.key.endswith("/_SUCCESS")])


def in_parallel(work: Callable[[T], object], items: Iterable[T]) -> None:
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, items))


@contextlib.contextmanager
def spooled() -> Iterator[tuple[BinaryIO, str]]:
    """A local file to write first, so that an upload has all of it or does not happen."""
    with (
        tempfile.NamedTemporaryFile(prefix="oozie-upload-") as file,
        open(file.name, "wb") as stream,  # noqa: PTH123
    ):
        yield stream, file.name


class _Ranges(io.RawIOBase):
    def __init__(self, read: Callable[[int, int], bytes], size: int) -> None:
        self._read, self._size, self._position = read, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        if origin + offset < 0:
            raise OSError("a position before the start of the file was asked for")
        self._position = origin + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer)
        end = min(self._position + len(view), self._size)
        if end <= self._position:
            return 0
        data = self._read(self._position, end)
        if len(data) != end - self._position:
            raise OSError("the file changed while it was being read")
        view[: len(data)] = data
        self._position = end
        return len(data)

    def readall(self) -> bytes:
        buffer = bytearray(max(self._size - self._position, 0))
        self.readinto(buffer)
        return bytes(buffer)


def ranged_reader(read: Callable[[int, int], bytes], size: int) -> BinaryIO:
    """A stream over `read(start, end)`. No connection idles while the reader is busy."""
    return io.BufferedReader(_Ranges(read, size), max(1, min(size, _READ_BYTES)))
