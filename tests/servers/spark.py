"""A standalone Spark cluster with its Thrift Server and Livy, and no HDFS or YARN.

Its storage is one account of Azurite. Spark is the `pyspark` package's.
"""

import contextlib
import json
import os
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import requests

from airflow_oozie.backends.engines.downloads import listed_jars
from tests.servers.support import TOOLS, free_port, listens, program, running

JARS = Path(__file__).with_name("jars")
ACCOUNT = "demostore.blob.core.windows.net"
SPARK_HOME = Path(find_spec("pyspark").origin).parent


@dataclass(frozen=True)
class SparkCluster:
    folder: Path
    port: int
    page: str
    environment: dict[str, str]
    """What `spark-submit` needs to reach the cluster and its storage."""

    @property
    def connection(self):
        return json.dumps({"conn_type": "spark", "host": "spark://127.0.0.1", "port": self.port})

    def state(self):
        return requests.get(f"{self.page}/json/", timeout=60).json()

    def applications(self, name, *, only_active=False):
        state = self.state()
        every = state["activeapps"] + ([] if only_active else state["completedapps"])
        return [one for one in every if one["name"].split()[0] == name]

    def daemon(self, name, argv, is_ready, **variables):
        (self.folder / name).mkdir(exist_ok=True)
        env = {**os.environ, **self.environment, **variables}
        return running(list(map(str, argv)), self.folder / name / "log", is_ready, env=env)


def _configure(folder, azurite_port):
    # Hadoop always calls the emulator at 127.0.0.1:10000. As a proxy it can be anywhere.
    options = (
        f"-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort={azurite_port} -Dhttp.nonProxyHosts= "
        "-XX:+UseSerialGC -XX:TieredStopAtLevel=1"
    )
    class_path = ":".join(map(str, listed_jars(JARS / "spark-azure.txt")))
    settings = {
        "spark.hadoop.fs.azure.storage.emulator.account.name": ACCOUNT,
        **{f"spark.{who}.extraClassPath": class_path for who in ("driver", "executor")},
        **{f"spark.{who}.defaultJavaOptions": options for who in ("driver", "executor")},
        "spark.executor.memory": "600m",
        "spark.cores.max": 1,
        "spark.sql.shuffle.partitions": 2,
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.local.dir": folder / "scratch",
        "spark.pyspark.python": sys.executable,
    }
    (folder / "conf").mkdir(parents=True)
    lines = [f"{name} {value}\n" for name, value in settings.items()]
    (folder / "conf/spark-defaults.conf").write_text("".join(lines))
    return {
        "SPARK_HOME": str(SPARK_HOME),
        "SPARK_CONF_DIR": str(folder / "conf"),
        "SPARK_LOCAL_IP": "127.0.0.1",
        # In cluster mode, the worker fetches a job's jar itself.
        "SPARK_DAEMON_CLASSPATH": class_path,
        "SPARK_DAEMON_JAVA_OPTS": options,
    }


@contextlib.contextmanager
def standalone(folder, azurite_port):
    port, page = free_port(), free_port()
    environment = _configure(folder, azurite_port)
    cluster = SparkCluster(folder, port, f"http://127.0.0.1:{page}", environment)
    launcher, package = SPARK_HOME / "bin/spark-class", "org.apache.spark.deploy"
    master = [launcher, f"{package}.master.Master", "-h", "127.0.0.1", "-p", port]
    worker = [launcher, f"{package}.worker.Worker", "-h", "127.0.0.1", "-c", 4, "-m", "4g"]
    worker += ["-d", folder / "work", "--webui-port", free_port(), f"spark://127.0.0.1:{port}"]
    with (
        cluster.daemon("master", [*master, "--webui-port", page], lambda: listens(page)),
        cluster.daemon("worker", worker, lambda: cluster.state()["aliveworkers"]),
    ):
        yield cluster


@contextlib.contextmanager
def thrift_server(cluster, warehouse):
    """Gives the value for an `AIRFLOW_CONN_...` variable."""
    port = free_port()
    argv = [
        *(SPARK_HOME / "bin/spark-submit", "--master", f"spark://127.0.0.1:{cluster.port}"),
        *("--class", "org.apache.spark.sql.hive.thriftserver.HiveThriftServer2"),
        *("--name", "thrift", "--conf", f"spark.sql.warehouse.dir={warehouse}", "spark-internal"),
        *("--hiveconf", "hive.server2.thrift.bind.host=127.0.0.1"),
        *("--hiveconf", f"hive.server2.thrift.port={port}"),
        *("--hiveconf", "hive.server2.enable.doAs=false"),
    ]
    with cluster.daemon("thrift", argv, lambda: listens(port)):
        login = {"host": "127.0.0.1", "port": port, "login": "tester"}
        yield json.dumps({"conn_type": "hiveserver2", **login})


@contextlib.contextmanager
def livy(cluster, port, mode="client"):
    """Livy 0.7 needs Java 8, which `scripts/test-clusters` installs."""
    conf = cluster.folder / f"livy-{port}"
    (conf / "logs").mkdir(parents=True, exist_ok=True)
    settings = {
        "livy.server.host": "127.0.0.1",
        "livy.server.port": port,
        "livy.server.csrf-protection.enabled": "true",
        "livy.spark.master": f"spark://127.0.0.1:{cluster.port}",
        "livy.spark.deploy-mode": mode,
        "livy.ui.enabled": "false",
    }
    (conf / "livy.conf").write_text("".join(f"{k} = {v}\n" for k, v in settings.items()))
    class_path = ":".join(map(str, listed_jars(JARS / "livy.txt")))
    argv = [program("java", TOOLS / "java-8/bin"), "-Xmx256m", "-cp", class_path]
    argv += ["org.apache.livy.server.LivyServer"]
    folders = dict.fromkeys(("LIVY_HOME", "LIVY_CONF_DIR"), str(conf))
    with cluster.daemon(conf.name, argv, lambda: listens(port), **folders):
        yield f"http://127.0.0.1:{port}"


def livy_connection(port):
    return json.dumps({"conn_type": "livy", "host": "127.0.0.1", "port": port})
