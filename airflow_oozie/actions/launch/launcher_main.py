"""An action's own part of a launch through Oozie's launcher, as its executor class gave it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class LauncherMain:
    name: str
    """The class in `org.apache.oozie.action.hadoop`."""
    stand_in: str | None = None
    """Apache's class that can do the work, if `name` is a vendor's and the sharelib lacks it."""
    settings: Mapping[str, str | None] = field(default_factory=dict)
    """Settings for `action.xml` that override the action's configuration. A None is left out."""
    defaults: Mapping[str, str | None] = field(default_factory=dict)
    """Settings for `action.xml` that the action's configuration overrides."""
    spark_defaults: Mapping[str, str] = field(default_factory=dict)
    """The settings that hold a `spark-defaults.conf`, with the extra that names its folder."""
    arguments: Sequence[str] = ()
    sharelib: str | None = None
    """The one that it gets if the application names none."""
    script: str | None = None
    """A file for the launcher alone. Its jobs get all the others."""
    named_files: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The paths in each of these settings that must become URIs in storage."""
    java_options: Sequence[str] = ()
    mend: Callable[[str], Callable[[Path], object] | None] = lambda name: None
    """Takes a file's name and gives its repair, if it is a script saved with a BOM or CRLF."""


def numbered(name: str, values: Sequence[str]) -> dict[str, str]:
    """A list, as Oozie's `ActionUtils` put one in a configuration."""
    return {f"{name}.size": str(len(values))} | {f"{name}.{i}": v for i, v in enumerate(values)}
