"""Lends a hive action's files to HiveServer2, which cannot see its working folder."""

import contextlib
import hashlib
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from airflow_oozie.actions.launch.files import upload
from airflow_oozie.backends.clients.hive_script import script_file, values_of
from airflow_oozie.core.backend import Launch, Log, Storage
from airflow_oozie.core.stop import StopSignal

_KEPT = ".airflow-oozie/added"
_ADD = re.compile(r"(?im)((?:^|;)\s*(?:add|delete)\s+(?:jar|file|archive)s?\s+)([^;]+)")
_LOAD = re.compile(r"""(?i)\b(load\s+data\s+)local\s+(inpath\s+)(['"])(.*?)\3""")
_TRANSFORM = re.compile(r"""(?i)\busing\s+(['"])(.*?)\1""")
_CLASS = re.compile(r"""['"]([\w$]+(?:\.[\w$]+)*)['"]""")
_VARIABLE = re.compile(r"\$\{(?:hivevar:)?([^}$ ]+)\}")
_SET_VARIABLE = re.compile(r"(?im)^\s*set\s+hivevar:([^=\s]+)\s*=\s*([^;\n]*)")


@contextlib.contextmanager
def lent_files(launch: Launch, log: Log, *, for_good: bool = False) -> Iterator[list[str]]:
    """Copies the files that the scripts use into storage, and points the scripts there.

    Gives the statements that add what Oozie's job had without asking: jars, and the programs of a
    `TRANSFORM`. With `for_good`, what is added stays in storage, one copy for each checksum:
    Spark's Thrift Server hands it to every executor that it starts later, whatever the session.
    """
    loan = _Loan(launch, log, for_good)
    try:
        starts = [launch.folder / name for name in values_of("-i", launch.arguments)]
        scripts = [file for file in starts if loan.holds(file)] + [script_file(launch)]
        yield list(dict.fromkeys(line for script in scripts for line in loan.rewrite(script)))
    finally:
        loan.end()


class _Loan:
    def __init__(self, launch: Launch, log: Log, for_good: bool) -> None:
        self._launch = launch
        self._for_good = for_good
        self._log = log
        self._home = f".airflow-oozie/{launch.tag}"
        self._lent: dict[Path, str] = {}
        pairs = values_of("--hivevar", launch.arguments)
        self._variables = dict(pair.partition("=")[::2] for pair in pairs)

    def holds(self, file: Path) -> bool:
        folder = self._launch.folder.resolve()
        with contextlib.suppress(OSError, ValueError):
            return folder in file.resolve().parents and file.exists()
        return False

    def rewrite(self, script: Path) -> list[str]:
        text = script.read_bytes().decode(errors="surrogateescape")
        self._variables.update(_SET_VARIABLE.findall(text))
        rewritten = _LOAD.sub(self._load, _ADD.sub(self._add, text))
        script.write_bytes(rewritten.encode(errors="surrogateescape"))

        plain = self._substituted(text)
        words = [word for _, command in _TRANSFORM.findall(plain) for word in command.split()]
        programs = [Path(word).parts[0] for word in words if self.holds(self._path(word))]
        classes = {f"{name.replace('.', '/')}.class" for name in _CLASS.findall(plain)}
        jars = self._launch.jars
        uses_jars = any(classes & _entries(self._launch.folder / jar) for jar in jars)
        return [
            *(f"ADD JAR {self._uri(jar)};" for jar in jars if uses_jars),
            *(f"ADD FILE {self._uri(name)};" for name in programs if name != "/"),
        ]

    def end(self) -> None:
        if self._lent:
            try:
                self._storage.delete(self._home)
            except OSError as error:
                self._log(f"Could not remove {self._storage.qualify(self._home)}: {error}")

    @property
    def _storage(self) -> Storage:
        assert self._launch.storage
        return self._launch.storage

    def _add(self, found: re.Match[str]) -> str:
        return found[1] + re.sub(r"\S+", lambda name: self._uri(name[0]) or name[0], found[2])

    def _load(self, found: re.Match[str]) -> str:
        # Hive moves what it loads from storage, so each statement gets a copy of its own.
        uri = self._uri(found[4], f"load-{found.start()}")
        return f"{found[1]}{found[2]}'{uri}'" if uri else found[0]

    def _substituted(self, text: str) -> str:
        return _VARIABLE.sub(lambda found: self._variables.get(found[1], found[0]), text)

    def _path(self, written: str) -> Path:
        return self._launch.folder / self._substituted(written)

    def _uri(self, written: str, use: str = "files") -> str | None:
        """None for what is not in the working folder, and so is the server's own to find."""
        if not self.holds(file := self._path(written)):
            return None
        name = Path(use, file.resolve().relative_to(self._launch.folder.resolve()))
        if name not in self._lent:
            is_kept = self._for_good and use == "files"
            home = f"{_KEPT}/{_checksum(file)}" if is_kept else self._home
            self._lent[name] = uri = self._storage.qualify(f"{home}/{name}")
            self._log(f"HiveServer2 is lent {file.name} as {uri}")
            if not (is_kept and file.is_file() and self._storage.status(uri)):
                upload(self._storage, file, uri, StopSignal())
        return self._lent[name]


def _checksum(path: Path) -> str:
    whole = hashlib.sha256()
    for file in filter(Path.is_file, [path, *sorted(path.rglob("*"))]):
        with file.open("rb") as stream:
            content = hashlib.file_digest(stream, "sha256").hexdigest()
        whole.update(f"{content} {file.relative_to(path)}\n".encode(errors="surrogateescape"))
    return whole.hexdigest()


def _entries(jar: Path) -> set[str]:
    if not zipfile.is_zipfile(jar):
        return set()
    with zipfile.ZipFile(jar) as archive:
        return set(archive.namelist())
