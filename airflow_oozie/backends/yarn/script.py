"""The Bash script that starts a launcher's JVM, with the environment that Oozie gave it.

It is a private file, since YARN logs and stores a container's own command and variables.
"""

import re
import shlex
from collections.abc import Mapping, Sequence

from airflow_oozie.actions.launch.launcher_settings import REFERENCE
from airflow_oozie.actions.launch.libraries import split_lists

FOLDER = ".airflow-oozie"
"""The folder in the container that holds the files made for this launch."""
COMMAND = f"/bin/bash {FOLDER}/launch.sh <LOG_DIR> 1><LOG_DIR>/stdout 2><LOG_DIR>/stderr"
_OURS = (f"$PWD/{FOLDER}/conf", f"$PWD/{FOLDER}/container.jar")
_USUAL_CLASS_PATHS = {
    "yarn": "$HADOOP_CONF_DIR,"
    + ",".join(
        f"$HADOOP_{part.upper()}_HOME/share/hadoop/{part}/{folder}*"
        for part in ("common", "hdfs", "yarn")
        for folder in ("", "lib/")
    ),
    "mapreduce": ",".join(
        f"$HADOOP_MAPRED_HOME/share/hadoop/mapreduce/{folder}*" for folder in ("", "lib/")
    ),
}
_SPARKS_LINES = [
    "export SPARK_HOME=.",
    # Cloudera's nodes keep their clients' configuration apart.
    'export HADOOP_CONF_DIR="${HADOOP_CLIENT_CONF_DIR:-$HADOOP_CONF_DIR}"',
]
_TYPES_LINES = {
    "shell": ['export PATH=".:$PATH"'],
    "spark": _SPARKS_LINES,
    "spark3": _SPARKS_LINES,
}


def hadoop_class_path(settings: Mapping[str, str], *, with_mapreduce: bool) -> list[str]:
    texts = [
        settings.get(f"{part}.application.classpath") or _USUAL_CLASS_PATHS[part]
        for part in ("yarn", "mapreduce")[: 1 + with_mapreduce]
    ]
    return split_lists(texts)


def user_guard(user: str) -> str:
    """Bash that ends a container which YARN started for anyone but this user."""
    refusal = """{ echo "The container is $USER's, not the job's user's." >&2; exit 1; }"""
    return f"[[ $USER == {shlex.quote(user)} ]] || {refusal}\n"


def launch_script(
    action_type: str,
    environment: Mapping[str, str],
    class_path: Sequence[str],
    java_options: Sequence[str],
) -> str:
    exports = [
        f"export {name}={_word(value)}"
        for name, value in environment.items()
        if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and name != "CLASSPATH"
    ]
    own_lines = [
        line
        for line in _TYPES_LINES.get(action_type, ())
        if not (line.startswith("export HADOOP_CONF_DIR") and "HADOOP_CONF_DIR" in environment)
    ]
    entries = [environment.get("CLASSPATH"), "$PWD", "$PWD/*", *class_path, *_OURS]
    whole = ":".join(dict.fromkeys(filter(None, entries)))
    java = " ".join(
        ['exec "$JAVA_HOME/bin/java"', *map(_word, java_options), "airflowoozie.Container"]
    )
    return "\n".join(
        ["log_dir=$1", *exports, *own_lines, f"export CLASSPATH={_word(whole)}", java, ""]
    )


def _word(text: str) -> str:
    """Variables and YARN's own two marks are filled in. All else stays text."""
    text = text.replace("<LOG_DIR>", "${log_dir}").replace("<CPS>", ":")
    pieces, position = [], 0
    for found in REFERENCE.finditer(text):
        pieces += [
            shlex.quote(text[position : found.start()]),
            f'"${{{"".join(found.groups(""))}}}"',
        ]
        position = found.end()
    return "".join(piece for piece in pieces if piece != "''") + shlex.quote(text[position:])
