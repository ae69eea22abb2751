"""Spark's own SQL parser, in a JVM with the jars of the `spark` extra. No statement is run."""

import functools
import importlib.util
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from airflow_oozie.backends.engines.runtime import installed_java
from airflow_oozie.errors import SetupError
from airflow_oozie.services.connections import missing_extra

_POSITION = re.compile(r"\(line (\d+), pos \d+\)")


@dataclass(frozen=True)
class Rejection:
    line: int
    """Counted from the statement's first."""
    reason: str


def spark_jars() -> Path | None:
    """The `pyspark-client` package has the same name to import, and no jars."""
    package = importlib.util.find_spec("pyspark")
    folder = Path(package.origin).with_name("jars") if package and package.origin else None
    return folder if folder and any(folder.glob("spark-sql_*.jar")) else None


@functools.lru_cache(maxsize=4096)
def rejection(statement: str) -> Rejection | None:
    """Raises `SetupError` if the parser cannot be asked."""
    parser = _parser()
    from py4j.protocol import Py4JError, Py4JJavaError

    try:
        parser.parsePlan(statement)
    except Py4JJavaError as error:
        thrown = error.java_exception
        message = (thrown.getMessage() or thrown.toString()).partition("== SQL")[0]
        position = _POSITION.search(message)
        reason = " ".join(_POSITION.sub("", message).split())
        return Rejection(int(position[1]) if position else 1, reason)
    except Py4JError as error:
        raise SetupError("Spark's parser stopped answering.") from error
    return None


@functools.cache
def _parser() -> Any:
    jars, java = spark_jars(), installed_java()
    if jars is None:
        raise missing_extra("spark", "Spark's parser")
    if java is None:
        raise SetupError("Spark's parser needs Java 17 or 21.")
    from py4j.java_gateway import JavaGateway
    from py4j.protocol import Py4JError

    try:
        jvm = JavaGateway.launch_gateway(
            jarpath=str(next(jars.glob("py4j-*.jar"))),
            classpath=f"{jars}{os.sep}*",
            javaopts=["-Xss16m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"],
            java_path=str(java),
            die_on_exit=True,
            enable_auth=True,
        ).jvm
        return jvm.org.apache.spark.sql.execution.SparkSqlParser()
    except (OSError, ValueError, TypeError, Py4JError) as error:
        raise SetupError(f"Spark's parser could not be started: {error}") from error
