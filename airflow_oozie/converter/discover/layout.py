"""Infers from an estate's files the local place of a definition on the cluster."""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from airflow_oozie.converter.discover import scan
from airflow_oozie.converter.discover.builds import Builds
from airflow_oozie.core import paths
from airflow_oozie.core.diagnostics import Refusal
from airflow_oozie.core.properties import REFERENCE, PropertyError, substitute

SETTINGS_FOLDERS = ("conf", "config", "configs", "etc", "env", "envs", "properties", "props")


@dataclass(frozen=True)
class EstateLayout:
    root: Path
    ceiling: Path | None
    """The folder outside which nothing is looked for."""
    builds: Builds
    files_named: Callable[[str], list[Path]]
    files_below: Callable[[Path, str], Iterator[Path]]
    """The estate's files of one name below a folder. It searches no further than it is asked to."""
    properties_of: Callable[[Path], list[Mapping[str, str]]]
    """The properties of each job that a file submits. Raises `Refusal`."""
    _first_two: dict[tuple[Path, str], list[Path]] = field(default_factory=dict)

    @classmethod
    def unsearched(cls, root: Path) -> "EstateLayout":
        """The layout for a job whose files are all mapped, so that nothing is searched for."""
        return cls(
            root, root, Builds(root, root), lambda name: [], lambda *_: iter(()), lambda file: []
        )

    def deployed_paths(self, definition: Path, kind: str) -> list[str]:
        """Where the properties files that belong to a definition say that it is on the cluster."""
        folder = definition.parent
        homes = [folder, *(folder / name for name in SETTINGS_FOLDERS)]
        if folder != self.ceiling and self._is_only_one_under(folder.parent, definition):
            homes.append(folder.parent)
        found = []
        for file in (file for home in homes for file in sorted(home.glob("*.properties"))):
            with contextlib.suppress(Refusal, PropertyError):
                for properties in self.properties_of(file):
                    if uri := substitute(properties).get(scan.APP_PATH_KEY_OF[kind]):
                        found.append(paths.definition_file(uri, kind))
        return [path for path in found if Path(path).name == definition.name]

    def _is_only_one_under(self, folder: Path, definition: Path) -> bool:
        if (key := (folder, definition.name)) not in self._first_two:
            self._first_two[key] = list(itertools.islice(self.files_below(*key), 2))
        return self._first_two[key] == [definition]


def could_be(written: str, path: str, unknown: str = ".*") -> bool:
    """Whether two paths can be one. `unknown` matches what an undefined property could hold."""
    literals = REFERENCE.split(written)[::2]
    return re.fullmatch(unknown.join(map(re.escape, literals)), path) is not None
