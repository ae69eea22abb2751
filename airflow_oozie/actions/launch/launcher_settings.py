"""The launcher's settings in an action's configuration, as Oozie 5 and Oozie 4 spell them.

Oozie 4's launcher was a MapReduce job, set up by `oozie.launcher.` and a Hadoop name. Oozie 5 has
names of its own, and falls back on Hadoop's plain ones (`LauncherConfigurationInjector`).
"""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

PREFIX = "oozie.launcher."
OVERRIDES = {
    "env": ("yarn.app.mapreduce.am.env", "mapreduce.map.env", "mapred.child.env"),
    "javaopts": (
        *("yarn.app.mapreduce.am.command-opts", "mapreduce.map.java.opts"),
        "mapred.child.java.opts",
    ),
    "memory.mb": (
        *("yarn.app.mapreduce.am.resource.mb", "mapreduce.map.memory.mb"),
        "mapred.job.map.memory.mb",
    ),
    "queue": ("mapreduce.job.queuename", "mapred.job.queue.name"),
    "vcores": ("yarn.app.mapreduce.am.resource.cpu-vcores", "mapreduce.map.cpu.vcores"),
    "priority": ("mapreduce.job.priority", "mapred.job.priority"),
    "max.attempts": ("mapreduce.map.maxattempts", "mapred.map.max.attempts"),
    "log.level": ("mapreduce.map.log.level", "mapred.map.child.log.level"),
    "view.acl": ("mapreduce.job.acl-view-job",),
    "modify.acl": ("mapreduce.job.acl-modify-job",),
}
"""The Hadoop names that stand for each of Oozie 5's launcher settings, strongest first."""
PREPENDS = {
    "env": ("yarn.app.mapreduce.am.admin.user.env",),
    "javaopts": ("yarn.app.mapreduce.am.admin-command-opts",),
}
OWN_JARS_FIRST = (
    *("mapreduce.job.user.classpath.first", "mapreduce.user.classpath.first"),
    "mapreduce.task.classpath.user.precedence",
)

_NEXT_VARIABLE = re.compile(r"[:,](?=\s*[A-Za-z_]\w*=)")
REFERENCE = re.compile(r"(?a)\$([A-Z_a-z]\w*)|\$\{([A-Z_a-z]\w*)\}|\{\{([A-Z_a-z]\w*)\}\}")


@dataclass(frozen=True)
class LauncherSettings:
    configuration: Mapping[str, str]
    site: Mapping[str, str] = field(default_factory=dict)

    @property
    def environment(self) -> dict[str, str]:
        """The values may still refer to other variables."""
        own = self.configuration.get(f"{PREFIX}env", "")
        texts = [
            self._plain("prepend", "env"),
            "" if own else self._plain("override", "env"),
            *reversed(self._in_oozie_4("env")),
            own,
        ]
        pairs = (pair.partition("=") for text in texts for pair in _NEXT_VARIABLE.split(text))
        return {name.strip(): value for name, equals, value in pairs if equals}

    def java_options(self, actions_own: Sequence[str] = ()) -> list[str]:
        """Raises `ValueError`. Oozie put these in a Bash command, so quotes group.

        `<java-opts>` replaced Oozie 5's launcher options, and came after Oozie 4's.
        """
        older = self._in_oozie_4("javaopts")[::-1]
        newer = self.configuration.get(f"{PREFIX}javaopts", "")
        if not newer and not older:
            newer = self._plain("override", "javaopts")
        texts = older if actions_own else [self._plain("prepend", "javaopts"), *older, newer]
        # A cluster's own file says `-Dhdp.version=${hdp.version}`, which its clients know better.
        options = [word for word in shlex.split(" ".join(texts)) if not _is_unresolved(word)]
        options += shlex.split(" ".join(actions_own))
        memory = self.memory_mb
        if memory.isdecimal() and not any(word.startswith(("-Xmx", "-Xms")) for word in options):
            options.append(f"-Xmx{int(memory) * 4 // 5}m")
        return options

    @property
    def job_queue(self) -> str:
        """Gives the queue of a job submitted with no launcher: its own, else the launcher's."""
        own = _first(self.configuration.get(name) for name in OVERRIDES["queue"])
        launchers = [self.configuration.get(f"{PREFIX}queue"), *self._in_oozie_4("queue")]
        return own or _first(launchers)

    @property
    def puts_own_jars_first(self) -> bool:
        switches = (self.configuration.get(PREFIX + name, "") for name in OWN_JARS_FIRST)
        return "true" in map(str.lower, switches)

    @property
    def memory_mb(self) -> str:
        older = [value for value in self._in_oozie_4("memory.mb") if value.isdecimal()]
        return _first(
            [
                self.configuration.get(f"{PREFIX}memory.mb"),
                max(older, key=int, default=None),
                self._plain("override", "memory.mb"),
                self.site.get(f"{PREFIX}default.memory.mb"),
            ]
        )

    def chosen(self, name: str) -> str:
        """Gives the value of a single-valued setting in `OVERRIDES`, or "" if nothing sets it."""
        return _first(
            [
                self.configuration.get(PREFIX + name),
                *self._in_oozie_4(name),
                self._plain("override", name),
                self.site.get(f"{PREFIX}default.{name}"),
            ]
        )

    def _in_oozie_4(self, name: str) -> list[str]:
        names = (*OVERRIDES[name], *PREPENDS.get(name, ()))
        return [value for older in names if (value := self.configuration.get(PREFIX + older))]

    def _plain(self, kind: str, name: str) -> str:
        if self.site.get(f"{PREFIX}override", "").lower() == "false":
            return ""
        listed = self.site.get(f"{PREFIX}{kind}.{name}")
        names = (
            listed.split(",") if listed else (OVERRIDES if kind == "override" else PREPENDS)[name]
        )
        return _first(self.configuration.get(source.strip()) for source in names)


def referenced_variables(texts: Iterable[str]) -> set[str]:
    return {"".join(groups) for text in texts for groups in REFERENCE.findall(text)}


def expand(text: str, variables: Mapping[str, str], *, keep_unset: bool = False) -> str:
    """Fills in `$NAME`, `${NAME}` and `{{NAME}}`, as a YARN container's start script did."""
    return REFERENCE.sub(
        lambda found: variables.get("".join(found.groups("")), found[0] if keep_unset else ""), text
    )


def _is_unresolved(option: str) -> bool:
    return bool(re.search(r"\$\{\w+\.[\w.-]+\}", option))


def _first(values: Iterable[str | None]) -> str:
    return next(filter(None, values), "")
