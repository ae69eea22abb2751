"""Spark actions on EMR Serverless, against moto, which records a job and does not run Spark."""

import asyncio
import json

import boto3
import pytest
from moto.emrserverless import emrserverless_backends, models
from moto.server import ThreadedMotoServer

from airflow_oozie.backends.targets.emr_serverless import EmrServerlessTarget
from airflow_oozie.backends.targets.remote_spark import RemoteSparkTarget
from airflow_oozie.runtime import abandoned_jobs
from tests.harness import apps
from tests.replacing.support import Lost, delete, spark, trigger
from tests.servers.support import free_port

pytestmark = pytest.mark.slow
FILES = {"lib/job.py": "main", "lib/udf.jar": "jar", "table.txt": "rows"}


class Service:
    """Moto runs in this process, since only its own objects can change a job's state."""

    def __init__(self, port):
        extra = {"endpoint_url": f"http://127.0.0.1:{port}", "region_name": "us-east-1"}
        self.connection = {"conn_type": "aws", "login": "id", "password": "key", "extra": extra}
        login = {"aws_access_key_id": "id", "aws_secret_access_key": "key", **extra}
        self.s3 = boto3.client("s3", **login)
        self.s3.create_bucket(Bucket="lake")
        self.s3.put_object(Bucket="lake", Key="out/old", Body=b"")
        emr = boto3.client("emr-serverless", **login)
        self.id = emr.create_application(releaseLabel="emr-6.6.0", type="SPARK")["applicationId"]
        role = "arn:aws:iam::123456789012:role/spark"
        emr.start_job_run(applicationId=self.id, executionRoleArn=role, name="another team's")
        self.target = {
            "target": "emr-serverless",
            "conn_id": "aws",
            "staging": f"s3://lake/{self.id}",
            "application_id": self.id,
            "execution_role_arn": role,
            "conf": {"spark.executor.cores": 1, "spark.executor.memory": "1g"},
        }

    @property
    def runs(self):
        return emrserverless_backends["123456789012"]["us-east-1"].job_runs[self.id][1:]

    def keys(self, prefix):
        found = self.s3.list_objects_v2(Bucket="lake", Prefix=prefix).get("Contents", [])
        return [entry["Key"] for entry in found if not entry["Key"].endswith("/")]

    def read(self, uri):
        return self.s3.get_object(Bucket="lake", Key=uri.removeprefix("s3://lake/"))["Body"].read()


@pytest.fixture(scope="module")
def port():
    server = ThreadedMotoServer("127.0.0.1", port := free_port(), verbose=False)
    server.start()
    yield port
    server.stop()


@pytest.fixture
def service(port, stage, monkeypatch):
    made = Service(port)
    monkeypatch.setattr(models, "JOB_STATUS", "RUNNING")
    monkeypatch.setenv("AIRFLOW__OOZIE__SANDBOX", "")
    for name in ("AWS", "OOZIE_S3_LAKE"):
        monkeypatch.setenv(f"AIRFLOW_CONN_{name}", json.dumps(made.connection))
    return made


def begin(stage, service, *nodes, attributes=""):
    options = '--executor-memory 2g --conf spark.a="b c"'
    head = delete("${nameNode}/out")
    body = spark("job.py", "a b", options=options, head=head, files=["table.txt#lookup"])
    nodes = [
        *nodes,
        apps.action("s" if nodes else "a", body, "join" if nodes else "end", attributes=attributes),
    ]
    replace = {"spark": service.target}
    return trigger(stage, *nodes, files=FILES, replace=replace, nameNode="s3://lake")


def end_as(run, job, state):
    run.wake("a", run.fire("a", lambda: setattr(job, "state", state)))
    return run.run()


def test_the_job_gets_the_actions_program_files_and_settings(stage, service):
    run = begin(stage, service).run()
    assert run.states["a"] == "deferred", run.errors
    [job] = service.runs
    driver = job.job_driver["sparkSubmit"]
    words = driver["sparkSubmitParameters"].split()
    lists = dict(zip(words[::2], words[1::2], strict=True))
    assert (service.read(driver["entryPoint"]), driver["entryPointArguments"]) == (b"main", ["a b"])
    assert {k: service.read(v) for k, v in lists.items()} == {"--jars": b"jar", "--files": b"rows"}
    assert lists["--files"].endswith("/lookup")
    given = job.configuration_overrides["applicationConfiguration"][0]["properties"]
    wanted = {"spark.executor.cores": "1", "spark.executor.memory": "2g", "spark.a": "b c"}
    assert wanted.items() <= given.items()
    assert service.keys("out") == []
    assert end_as(run, job, "SUCCESS").status == "SUCCEEDED"
    assert service.keys(service.id) == []


def test_a_failed_job_is_retried_within_retry_max(stage, service):
    run = begin(stage, service, attributes='retry-max="1" retry-interval="0"').run()
    end_as(run, service.runs[0], "FAILED")
    assert end_as(run, service.runs[1], "FAILED").status == "KILLED"
    assert (len(service.runs), service.keys(service.id)) == (2, [])


@pytest.mark.parametrize(
    ("owner", "method", "after", "jobs", "status"),
    [
        (RemoteSparkTarget, "_uploaded", True, 1, "SUCCEEDED"),
        (EmrServerlessTarget, "start", True, 1, "SUCCEEDED"),
        # Nothing can tell this from a job that ran and was forgotten.
        (EmrServerlessTarget, "start", False, 0, "FAILED"),
    ],
)
def test_a_lost_task_does_not_submit_twice(stage, service, owner, method, after, jobs, status):
    real = getattr(owner, method)

    def dying(*arguments):
        if after:
            real(*arguments)
        raise Lost

    run = begin(stage, service)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Lost):
        patch.setattr(owner, method, dying)
        run.run()
    run.set_state("a", "up_for_retry")
    run.run().run()
    for job in service.runs:
        end_as(run, job, "SUCCESS")
    assert (len(service.runs), run.status) == (jobs, status), run.errors


def test_a_kill_in_a_fork_cancels_the_job(stage, service):
    broken = apps.action("broken", apps.FAILING, ok="join")
    run = begin(stage, service, apps.fork("a", "s", "broken"), broken, apps.join("join"))
    run.run(until="broken")
    assert [job.state for job in service.runs] == ["RUNNING"], run.errors
    run.run()
    run.wake("s", run.fire("s"))
    assert (run.run().status, service.runs[0].state) == ("KILLED", "CANCELLED")


def test_a_clear_cancels_the_job_before_it_submits_another(stage, service):
    begin(stage, service).run().clear("a").run()
    assert [job.state for job in service.runs] == ["CANCELLED", "RUNNING"]


def test_in_a_sub_workflow_inside_one_task_the_task_defers(stage, service):
    child = apps.workflow(apps.action("a", spark("s3://lake/job.py")))
    service.s3.put_object(Bucket="lake", Key="children/one/workflow.xml", Body=child.encode())
    node = apps.action("a", apps.sub_workflow("${nameNode}/children/one"))
    run = trigger(stage, node, replace={"spark": service.target}, nameNode="s3://lake").run()
    [job] = service.runs
    assert (run.states["a"], end_as(run, job, "SUCCESS").status) == ("deferred", "SUCCEEDED")


def test_the_job_of_a_run_that_has_gone_is_cancelled(stage, service):
    run = begin(stage, service).run()
    [job] = run.deferrals["a"].trigger.state["jobs"]
    asyncio.run(abandoned_jobs.cancel(job))
    assert [job.state for job in service.runs] == ["CANCELLED"]


def test_an_absent_application_fails_the_job_before_prepare(stage, service):
    service.target["application_id"] = "00absent"
    run = begin(stage, service).run()
    assert (run.status, service.keys("out")) == ("FAILED", ["out/old"])
