"""Real Sqoop 1.4.7 with as many mappers as it has on a cluster, for many commands in one JVM."""

import base64
import contextlib
import itertools
import os
import subprocess
from pathlib import Path

from airflow_oozie.backends.clients.hadoop_files import write_configuration
from airflow_oozie.backends.engines import settings
from airflow_oozie.backends.engines.downloads import listed_jars
from tests.servers.hadoop import JAR_LISTS, java_command

SOURCES = Path(__file__).with_name("java")
PROVIDERS = "META-INF/services/org.apache.hadoop.mapreduce.protocol.ClientProtocolProvider"


def sqoop_java(folder, root, tasks_at_once=1):
    """The `java` command, up to its main class, of a Sqoop whose file system is `root`."""
    (folder / PROVIDERS).parent.mkdir(parents=True)
    (folder / PROVIDERS).write_text("ManyMappers\n")
    root.mkdir(parents=True, exist_ok=True)
    core = settings.core(root, folder, settings.LOCAL_FILE_SYSTEM)
    write_configuration(folder / "core-site.xml", core)
    mappers = {
        "mapreduce.framework.name": "many-mappers",
        "mapreduce.jobtracker.address": "many-mappers",
        "mapred.job.tracker": "many-mappers",
        "mapreduce.local.map.tasks.maximum": str(tasks_at_once),
        "mapreduce.task.io.sort.mb": "4",
        "mapreduce.client.completion.pollinterval": "10",
        "mapreduce.client.progressmonitor.pollinterval": "10",
    }
    write_configuration(folder / "mapred-site.xml", settings.mapreduce(folder) | mappers)
    *java, class_path = java_command("sqoop", folder)
    formats = listed_jars(JAR_LISTS / "sqoop-formats.txt")
    class_path = os.pathsep.join([*map(str, formats), class_path])
    sources = SOURCES.glob("*.java")
    subprocess.run(["javac", "-proc:none", "-cp", class_path, "-d", folder, *sources], check=True)
    return [java[0], "-Dfile.encoding=UTF-8", *java[1:], class_path]


class SqoopSession:
    def __init__(self, process, folder):
        self._process = process
        self._folder = folder
        self._numbers = itertools.count()
        self.log = ""
        """What the last command printed."""

    def succeeds(self, arguments):
        classes = self._folder / f"classes-{next(self._numbers)}"
        classes.mkdir()
        words = [classes, *arguments, "--bindir", classes, "--outdir", classes]
        with (self._folder / "log").open(errors="replace") as log:
            log.seek(0, os.SEEK_END)
            request = base64.b64encode("\0".join(map(str, words)).encode())
            print(request.decode(), file=self._process.stdin, flush=True)
            status = self._process.stdout.readline()
            self.log = log.read()
        assert status, self.log
        return int(status) == 0


@contextlib.contextmanager
def sqoop_session(folder, root):
    command = [*sqoop_java(folder, root), "SqoopSession"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stderr=log, **pipes) as process,
    ):
        try:
            yield SqoopSession(process, folder)
        finally:
            process.kill()
