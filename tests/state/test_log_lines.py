"""The banner of a failed run quotes the line that matters, from the logs of real programs."""

import pytest

from tests.harness import apps
from tests.state.jobs import StagedJob

CLUSTER = "<resource-manager>rm:8032</resource-manager><name-node>${nameNode}</name-node>"
PIG = f"<pig>{CLUSTER}<script>script</script></pig>"
HIVE = f'<hive xmlns="uri:oozie:hive-action:1.0">{CLUSTER}<script>script</script></hive>'
SPARK = (
    f'<spark xmlns="uri:oozie:spark-action:1.0">{CLUSTER}<master>yarn</master><name>n</name>'
    "<jar>job.py</jar><file>script#job.py</file></spark>"
)
SQOOP = (
    f'<sqoop xmlns="uri:oozie:sqoop-action:1.0">{CLUSTER}<command>import -m 1 --table absent '
    "--connect jdbc:mysql://db.example.org/shop --target-dir /out</command></sqoop>"
)
SHELL = apps.shell("job.sh", more="<file>script#job.sh</file>")
READS = """from pyspark.sql import SparkSession
SparkSession.builder.getOrCreate().read.csv("/data/absent").count()
"""
LISTS = """#!/bin/sh
for n in 1 2 3 4; do echo "WARN mirror $n failed, so the next is tried"; done
ls absent-folder
for n in 1 2 3 4; do echo "step $n failed"; done
exit 1
"""
LAUNCHED = """#!/bin/sh
echo "The lock was refused."
echo "java.lang.reflect.InvocationTargetException"
echo "Caused by: org.apache.oozie.action.hadoop.LauncherMainException"
exit 1
"""


def slow(*values, name):
    return pytest.param(*values, id=name, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("body", "script", "cause"),
    [
        slow(
            PIG, "a = LOAD '/absent'; STORE a INTO '/o';", "Input path does not exist", name="pig"
        ),
        slow(HIVE, "SELECT * FROM absent;", "Table not found 'absent'", name="hive"),
        slow(SPARK, READS, "Path does not exist", name="spark"),
        pytest.param(SQOOP, "", "absent", id="sqoop"),
        pytest.param(SHELL, LISTS, "absent-folder", id="script"),
        pytest.param(SHELL, LAUNCHED, "refused", id="script in Oozie's launcher"),
    ],
)
def test_the_first_line_that_is_quoted_is_the_cause(stage, reader, body, script, cause):
    app = StagedJob(stage).deploy(apps.workflow(apps.action("a", body)), files={"script": script})
    run = app.trigger().run()
    [quoted] = reader.run(run).xpath("//pre[@class='log']/text()")
    assert cause in quoted.splitlines()[0], quoted
    assert len(quoted.splitlines()) <= 6
    assert "LauncherMainException" not in quoted
