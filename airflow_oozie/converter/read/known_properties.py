"""Every `oozie.*` property that Oozie 5.2.1 acted on, and what becomes of it here.

`scripts/list-properties` writes the table out as `docs/reference/properties.md`. A name that is
not in it meant nothing to Oozie in that place either, or set up the server itself.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from typing import Literal

from airflow_oozie.actions.codes import CUSTOM_LAUNCHER
from airflow_oozie.actions.launch.launcher_settings import OVERRIDES, OWN_JARS_FIRST, PREPENDS
from airflow_oozie.converter.codes import PROPERTY_WITHOUT_EFFECT, UNSUPPORTED_PROPERTY
from airflow_oozie.core.diagnostics import Code, Located, Report

Source = Literal["job", "action", "site"]
"""A job's properties, an action's configuration, or `oozie-site.xml`."""


@dataclass(frozen=True)
class Known:
    sources: str
    names: str
    """Separated by spaces, each without `oozie.`. A `*` stands for anything."""
    note: str
    code: Code | None = None
    """The diagnostic code for these properties, or None if they are honoured."""

    @property
    def patterns(self) -> list[str]:
        return [f"oozie.{name}" for name in self.names.split()]


_ONLY_ON_YARN = (
    "queue",
    "vcores",
    "priority",
    "max.attempts",
    "log.level",
    "view.acl",
    "modify.acl",
)


def _in_oozie_4(name: str) -> str:
    return " ".join(f"launcher.{older}" for older in (*OVERRIDES[name], *PREPENDS.get(name, ())))


def _without_effect(sources: str, names: str, note: str) -> Known:
    return Known(sources, names, note, PROPERTY_WITHOUT_EFFECT)


def _unsupported(sources: str, names: str, note: str) -> Known:
    return Known(sources, names, note, UNSUPPORTED_PROPERTY)


_HONOURED = (
    Known(
        "job", "wf.application.path coord.application.path bundle.application.path", "What runs."
    ),
    Known("job action", "libpath", "Library folders. A relative one is in the user's home."),
    Known("action", "launcher.oozie.libpath", "More library folders."),
    Known(
        "job",
        "wf.subworkflow.classpath.inheritance wf.application.lib",
        "Whether a sub-workflow gets its parent's libraries, and which those are.",
    ),
    Known("site", "subworkflow.classpath.inheritance", "The default for that inheritance."),
    Known(
        "job action site", "use.system.libpath action.sharelib.for.*", "Which sharelibs are used."
    ),
    Known("job action", "launcher.sharelib", "Which sharelibs are used."),
    Known("job action site", "credentials.skip", "Whether `cred` is ignored."),
    Known("job", "job.acl", "The job's group, and who may modify its Hadoop jobs."),
    Known("job", "wf.validate.ForkJoin", "Whether forks and joins must pair up."),
    Known("site", "validate.ForkJoin", "Whether forks and joins must pair up."),
    Known("job", "wf.rerun.failnodes wf.rerun.skip.nodes", "What a rerun over REST runs again."),
    Known(
        "job",
        "wf.workflow.notification.* wf.action.notification.url coord.action.notification.*",
        "Notification URLs, and their proxies.",
    ),
    Known("site", "notification.proxy", "The default proxy for notifications."),
    Known("job", "sla.disable.alerts sla.disable.alerts.coord", "Which runs send no SLA alerts."),
    Known("job site", "sla.disable.alerts.older.than", "Which runs are too old for SLA alerts."),
    Known("site", "sla.service.SLAService.alert.events", "The default events for SLA alerts."),
    Known(
        "job",
        "wf.parent.id wf.superparent.id action.subworkflow.depth coord.action.nominal_time",
        "Set for a workflow, as Oozie set them.",
    ),
    Known("action", "job.id action.id", "Set for an action, as Oozie set them."),
    Known("action", f"launcher.env {_in_oozie_4('env')}", "The program's environment."),
    Known("action", f"launcher.javaopts {_in_oozie_4('javaopts')}", "The JVM's options."),
    Known("action", f"launcher.memory.mb {_in_oozie_4('memory.mb')}", "The heap is 80% of it."),
    Known(
        "action",
        " ".join(f"launcher.{name}" for name in OWN_JARS_FIRST),
        "Whether an engine's client puts the action's jars before Hadoop's. A JVM always does.",
    ),
    Known(
        "site",
        "launcher.default.memory.mb launcher.override launcher.override.env "
        "launcher.override.javaopts launcher.override.memory.mb launcher.prepend.*",
        "What a launcher setting falls back on.",
    ),
    Known(
        "action",
        " ".join(f"launcher.{name} {_in_oozie_4(name)}" for name in _ONLY_ON_YARN),
        "The launcher's container, on the YARN backend. On the others, only a Spark job that names "
        "no queue takes the launcher's.",
    ),
    Known(
        "site",
        "launcher.default.* launcher.override.*",
        "What the launcher's container falls back on, on the YARN backend.",
    ),
    Known(
        "action site",
        "action.mapreduce.needed.for*",
        "Whether the launcher has MapReduce's class path, on the YARN backend.",
    ),
    Known(
        "site",
        "service.ShareLibService.mapping.file service.WorkflowAppService.system.libpath",
        "Where the sharelib is, on the YARN backend.",
    ),
    Known("action site", "action.max.output.data", "The limit of `<capture-output>`."),
    Known(
        "action site",
        "action.shell.setup.hadoop.conf.dir",
        "Whether a shell action's `HADOOP_CONF_DIR` holds its configuration.",
    ),
    Known(
        "action site",
        "action.spark.setup.hadoop.conf.dir action.spark3.setup.hadoop.conf.dir",
        "Spark is always given the action's configuration.",
    ),
    Known(
        "job action site",
        "action.spark.compatibility",
        "Whether a `<spark>` action runs as Cloudera's `<spark3>`.",
    ),
    Known("action site", "action.sqoop.shellsplitter", "How Sqoop's `<command>` is split."),
    Known(
        "action",
        "action.java.main action.config.class streaming.mapper streaming.reducer",
        "Each replaces its element.",
    ),
    Known("action", "mapreduce.uber.jar", "A map-reduce job's own jar."),
    Known("site", "action.mapreduce.uber.jar.enable", "Whether a job may have its own jar."),
    Known("site", "action.null.args.allowed", "Whether an empty `<arg>` arrives as null."),
    Known("site", "action.dependency.deduplicate", "A file name is always shipped once."),
    Known(
        "site",
        "action.fs.glob.max action.subworkflow.max.depth servlet.CallbackServlet.max.data.len "
        "service.WorkflowAppService.WorkflowDefinitionMaxLength",
        "Limits.",
    ),
    Known("site", "action.ssh.allow.user.at.host", "Whether an ssh action may name another user."),
    Known("site", "actions.default.*", "The default name node and resource manager."),
    Known("site", "service.LiteWorkflowStoreService.user.retry.*", "The rules of `retry-max`."),
    Known("site", "email.*", "The mail server, the sender, and whether attachments are allowed."),
    Known("site", "processing.timezone", "The zone of coordinators' times."),
    Known(
        "site",
        "service.coord.normal.default.timeout service.coord.default.* "
        "coord.execution.none.tolerance service.ELService.latest-el.use-current-time",
        "Coordinators' defaults.",
    ),
)
_UNSUPPORTED = (
    _unsupported(
        "job",
        "suspend.on.nodes",
        "Set it to an empty value in the settings. `oozie job -suspend` suspends a job.",
    ),
    _unsupported(
        "job",
        "default.configuration.path",
        "Copy the entries of those files into `config-default.xml`, and remove the property.",
    ),
    _unsupported(
        "job",
        "proxysubmission jobs.api.generated.xml",
        "Oozie made the workflow itself. Deploy the XML that `oozie job -definition` prints.",
    ),
    Known("action", "launcher.action.main.class", CUSTOM_LAUNCHER.fix, CUSTOM_LAUNCHER),
    _unsupported(
        "action",
        "launcher.mapred.cache.* launcher.mapreduce.job.cache.*",
        "Name the files in `<file>` and `<archive>` elements.",
    ),
    _unsupported(
        "action",
        "spark.mode spark.class spark.spark-opts spark.spark-default-opts hive2.password "
        "git.branch git.key.path pipes.* streaming.record-reader* streaming.env*",
        "Write the value in the action's own element for it.",
    ),
)
_PASSED_ON = (
    Known(
        "action",
        "launcher.* *.log.level action.pig.log.expandedscript action.shell.max-print-size-kb",
        "Given to Oozie's launcher, on the YARN backend. The others start none.",
    ),
    Known(
        "action site",
        "action.rootlogger.log.level action.shell.setup.hadoop.conf.dir.*",
        "Given to Oozie's launcher, on the YARN backend. The others start none.",
    ),
)
_WITHOUT_EFFECT = (
    _without_effect(
        "site",
        "launcher.* action.launcher.* *.log.level action.pig.log.expandedscript "
        "action.shell.max-print-size-kb",
        "Set it in the action's configuration, or in a copy of `action-conf`.",
    ),
    _without_effect(
        "action site",
        "action.external.stats.write external.stats.max.size",
        "Only the counters of map-reduce and Sqoop actions are kept.",
    ),
    _without_effect(
        "job action site",
        "job.info.* action.jobinfo.enable action.yarn.tag",
        "Hadoop's jobs are marked with the action's id and a YARN tag of its own.",
    ),
    _without_effect(
        "job site",
        "wf.action.max.retries wf.action.retry.interval action.retries.max action.retry.* "
        "action.*.retries.max action.*.retry.*",
        "A cluster that does not answer at launch fails the job, and clearing resumes it.",
    ),
    _without_effect(
        "job site",
        "action.keep.action.dir action.ssh.delete.remote.tmp.dir",
        "Working folders are always removed.",
    ),
    _without_effect("job site", "wf.rerun.disablechild", "Any workflow can be run again."),
    _without_effect("job", "wf.external.id wf.log.token", "A run is found by its own id."),
    _without_effect("job", "sla.enable.alerts", "Alerts are on unless they are disabled."),
    _without_effect(
        "site",
        "service.HadoopAccessorService.action.configurations*",
        "Name a copy of the server's `action-conf` folder in the resource manager's connection, "
        "or put its settings in `config-default.xml`.",
    ),
    _without_effect(
        "site",
        "service.HadoopAccessorService.* service.SparkConfigurationService.* "
        "credentials.credentialclasses actions.main.classnames action.ssh.http.*",
        "Connections say which clusters there are, with their clients, sharelibs and logins.",
    ),
    _without_effect(
        "site",
        "service.ActionService.executor.ext.classes service.ELService.ext.* "
        "service.URIHandlerService.uri.handlers hcat.uri.regex.pattern",
        "The server's Java extensions are not loaded. Register your own in Python instead.",
    ),
    _without_effect(
        "site",
        "configuration.substitute.depth service.coord.check.maximum.frequency "
        "service.coord.materialization.throttling.factor",
        "There is no such limit.",
    ),
    _without_effect(
        "site",
        "service.coord.input.check.* service.coord.push.check.* "
        "workflow.parallel.fork.action.start notification.url.connection.timeout "
        "service.AbandonedCoordCheckerService.*",
        "Airflow decides when inputs are checked and tasks start, and kills no job by itself.",
    ),
)
_EXCLUSIONS = Known(
    "job action site",
    "action.sharelib.for.*.exclude",
    "The sharelib's files to leave out, on the YARN backend. The others use an installation whole.",
)
KNOWN = (_EXCLUSIONS, *_HONOURED, *_UNSUPPORTED, *_PASSED_ON, *_WITHOUT_EFFECT)
"""The first entry that matches a name counts."""


@cache
def lookup(name: str, source: Source) -> Known | None:
    if not name.startswith("oozie."):
        return None
    for known in KNOWN:
        if source in known.sources and any(fnmatchcase(name, text) for text in known.patterns):
            return known
    return None


def is_honoured(name: str, source: Source) -> bool:
    known = lookup(name, source)
    return known is not None and known.code is None


def diagnosed(values: Mapping[str, str], source: Source) -> dict[str, Known]:
    """The entries that get a diagnostic. Switching off what is not done here is no loss."""
    found = {
        name: lookup(name, source)
        for name, value in values.items()
        if value.strip().lower() not in ("", "false")
    }
    return {name: known for name, known in found.items() if known and known.code}


def report_property(name: str, known: Known, where: Located, report: Report) -> None:
    """Says it once for a job, wherever else the name stands."""
    assert known.code
    fate = "is not supported" if known.code.severity == "error" else "has no effect here"
    message = f"`{name}` {fate}"
    if not any(found.message == message for found in report):
        report.add(known.code, where, message, known.note)
