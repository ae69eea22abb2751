"""Oozie's sharelib in storage, read as `ShareLibService` read it."""

import re
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import javaproperties

from airflow_oozie.actions.launch.files import upload
from airflow_oozie.actions.launch.launcher_main import LauncherMain
from airflow_oozie.actions.launch.libraries import split_lists
from airflow_oozie.actions.launch.staging import split_link
from airflow_oozie.backends.engines.downloads import engine_jars
from airflow_oozie.core.backend import FileStatus, Storage
from airflow_oozie.core.files.text import decode
from airflow_oozie.core.stop import StopSignal
from airflow_oozie.core.uri import Uri
from airflow_oozie.errors import SetupError

ROOT = "oozie.service.WorkflowAppService.system.libpath"
MAPPING_FILE = "oozie.service.ShareLibService.mapping.file"
USUAL_ROOT = "/user/oozie/share/lib"
_INSTALLED = "airflow-oozie-launcher"
_OOZIES_JAR = re.compile(r"oozie-(sharelib-(\w+)|hadoop-utils).*\.jar")
_BEFORE_OOZIE_5 = re.compile(r"oozie-sharelib-oozie-[0-4]\.")
_QUIET_SECONDS = 300


@dataclass
class Library:
    files: dict[str, FileStatus] = field(default_factory=dict)
    """The library's files, keyed by their names in the container."""
    on_nodes: list[str] = field(default_factory=list)
    """Class path entries for what a mapping file names on each node's own disk."""

    def __bool__(self) -> bool:
        return bool(self.files or self.on_nodes)

    def add(self, other: "Library") -> None:
        self.files |= {name: file for name, file in other.files.items() if name not in self.files}
        self.on_nodes += other.on_nodes


class Sharelib:
    def __init__(self, storage: Storage, site: Mapping[str, str], root: str | None = None) -> None:
        self._storage = storage
        self._mapping_file = site.get(MAPPING_FILE, "")
        # Oozie's own account fills in this variable.
        written = root or site.get(ROOT, USUAL_ROOT).replace("${user.name}", "oozie")
        self.root = storage.qualify(written)

    def named(self, name: str) -> Library:
        """Empty if there is none of this name."""
        if self._mapping_file:
            entries = split_lists([self._mapping.get(f"oozie.{name}", "")])
        else:
            entries = [f"{self.newest}/{name}"] if re.fullmatch(r"\w[^/#]*", name) else []
        library = Library()
        for path, link in map(split_link, entries):
            if Uri.parse(path).scheme == "file":
                library.on_nodes += [Uri.parse(path).path + end for end in ("", "/*")]
            elif status := self._storage.status(path):
                for file in self._below(status):
                    library.files.setdefault(file.name if status.is_folder else link, file)
        return library

    def with_launcher(self, library: Library, main: LauncherMain) -> Library:
        """Adds the `oozie` sharelib. Jars that `install` put beside it replace the site's own."""
        library.add(self.named("oozie"))
        if installed := self._listing(f"{self.root}/{_INSTALLED}"):
            wanted = (None, "oozie", (main.stand_in or main.name).removesuffix("Main").lower())
            library.files = {
                name: file
                for name, file in library.files.items()
                # HCatalog's handler of `<prepare>` paths has no counterpart among Apache's jars.
                if not _OOZIES_JAR.match(name) or name.startswith("oozie-sharelib-hcatalog")
            }
            for jar in installed:
                if ((kind := _OOZIES_JAR.match(jar.name)) and kind[2]) in wanted:
                    # A site's own version of a library comes before ours.
                    stem = jar.name.rpartition("-")[0]
                    if kind or not any(name.startswith(stem) for name in library.files):
                        library.files[jar.name] = jar
            return library
        launchers = [name for name in library.files if name.startswith("oozie-sharelib-oozie")]
        if any(map(_BEFORE_OOZIE_5.match, launchers)) or not (launchers or library.on_nodes):
            raise SetupError(
                f"The sharelib at {self.root} has no launcher of Oozie 5. Add one with "
                f"`airflow-oozie install-launcher {self.root}`, or name the right folder in the "
                "extra `sharelib` of the resource manager's connection."
            )
        return library

    def relative_path(self, file: FileStatus) -> str:
        """Gives the path that `oozie.action.sharelib.for.*.exclude` is matched against."""
        inside = file.uri.removeprefix(f"{self.newest}/")
        return Uri.parse(inside).path

    def install(self) -> str:
        """Uploads Apache's launcher jars, in a folder that a running Oozie does not read."""
        jars: Sequence[Path] = engine_jars("oozie-launcher")
        folder, draft = f"{self.root}/{_INSTALLED}", f"{self.root}/.{_INSTALLED}"
        present = {file.name: file.size for file in self._listing(folder)}
        # YARN refuses a file that was replaced after a launch had named it.
        if present != {jar.name: jar.stat().st_size for jar in jars}:
            self._storage.delete(draft)
            for jar in jars:
                upload(self._storage, jar, f"{draft}/{jar.name}", StopSignal())
            self._storage.delete(folder)
            self._storage.rename(draft, folder)
        return folder

    @cached_property
    def newest(self) -> str:
        """The newest version whose upload has ended.

        Oozie kept to the old one until it was told of the new one. Nobody tells us.
        """
        versions = [e for e in self._listing(self.root) if re.fullmatch(r"lib_\d{14}", e.name)]
        versions.sort(key=lambda version: version.name)
        while len(versions) > 1 and not self._replaces(versions[-1], versions[-2]):
            versions.pop()
        return versions[-1].uri if versions else self.root

    def _replaces(self, new: FileStatus, old: FileStatus) -> bool:
        counts, is_quiet = self._survey(new)
        if is_quiet:
            return "oozie" in counts or not self._listing(f"{old.uri}/oozie")
        # If both are fresh, the older one is no safer.
        old_counts, is_old_quiet = self._survey(old)
        return not is_old_quiet and counts >= old_counts

    def _survey(self, version: FileStatus) -> tuple[Counter[str], bool]:
        """How many files each of a version's sharelibs has, and whether none is recent."""
        files = list(self._below(version))
        names = (file.uri.removeprefix(f"{version.uri}/").partition("/")[0] for file in files)
        changed = max(entry.modified for entry in (version, *files)) / 1000
        return Counter(names), time.time() - changed > _QUIET_SECONDS

    @cached_property
    def _mapping(self) -> dict[str, str]:
        try:
            with self._storage.open(self._mapping_file) as stream:
                return javaproperties.loads(decode(stream.read()))
        except (FileNotFoundError, ValueError) as error:
            raise SetupError(f"The sharelib's mapping file cannot be read: {error}") from error

    def _listing(self, folder: str) -> Sequence[FileStatus]:
        try:
            return self._storage.children(folder)
        except FileNotFoundError:
            return ()

    def _below(self, top: FileStatus) -> Iterator[FileStatus]:
        if not top.is_folder:
            yield top
        for child in self._listing(top.uri) if top.is_folder else ():
            yield from self._below(child)
