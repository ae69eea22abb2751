"""The EL functions that look at the running workflow, its storage or its site.

Each takes a `Call` first. A site adds its own under the `airflow_oozie.el_functions` entry point.
"""

from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlencode

from airflow_oozie import el
from airflow_oozie.core import site
from airflow_oozie.errors import SetupError
from airflow_oozie.workflow.model import Step
from airflow_oozie.workflow.scope import Call

_COUNTER_GROUPS = {
    "org.apache.hadoop.mapred.Task$Counter": "org.apache.hadoop.mapreduce.TaskCounter"
}


def _path(call: Call, uri: str) -> str:
    if not uri:
        raise el.ELError("Can not create a Path from an empty string")
    return call.scope.run.rewrite(uri)


def timestamp(call: Call) -> str:
    now = call.scope.now.astimezone(site.processing_zone(call.scope.run.site))
    return f"{now:%Y-%m-%dT%H:%M}" + (f"{now:%z}" if now.utcoffset() else "Z")


def to_json(call: Call, values: Mapping[str, object] | None) -> str | None:
    return call.text(str(el.BASIC_FUNCTIONS["toJsonStr"](values)))


def to_properties(call: Call, values: Mapping[str, object] | None) -> str | None:
    return call.text(str(el.BASIC_FUNCTIONS["toPropertiesStr"](values)))


def to_configuration(call: Call, values: Mapping[str, object] | None) -> str | None:
    return call.text(str(el.BASIC_FUNCTIONS["toConfigurationStr"](values)))


def wf_id(call: Call) -> str:
    return call.scope.id


def wf_name(call: Call) -> str:
    return el.evaluate(call.scope.definition.name, call.properties, el.BASIC_FUNCTIONS)


def wf_app_path(call: Call) -> str:
    return call.properties.get("oozie.wf.application.path", "")


def wf_conf(call: Call, name: str) -> str | None:
    return call.text(call.properties.get(name))


def wf_user(call: Call) -> str:
    if "user.name" not in call.properties:
        raise SetupError("The job has no user: set `user.name` in its properties or settings.")
    return call.properties["user.name"]


def wf_group(call: Call) -> str | None:
    return call.properties.get("oozie.job.acl") or call.properties.get("group.name")


def wf_callback(call: Call, status: str) -> str:
    """Gives a URL on loopback's discard port, since nothing waits for callbacks here."""
    return "http://localhost:9/oozie/callback?" + urlencode({"id": call.scope.id, "status": status})


def wf_run(call: Call) -> int:
    return call.scope.reruns


def wf_last_error_node(call: Call) -> str | None:
    return call.scope.progress().last_error_node()


def wf_transition(call: Call, node: str) -> str | None:
    return call.outcome(node).transition


def wf_error_code(call: Call, node: str) -> str | None:
    return call.outcome(node).error_code


def wf_error_message(call: Call, node: str) -> str | None:
    return call.outcome(node).error_message


def wf_action_data(call: Call, node: str) -> dict[str, str | None]:
    step = call.scope.definition.nodes.get(node)
    action = step.action if isinstance(step, Step) else None
    is_silent = action is not None and not getattr(action, "capture_output", True)
    data = (call.outcome(node) if is_silent else call.output(node)).data or {}
    return {name: call.text(call.scope.run.vault.unseal(value)) for name, value in data.items()}


def wf_external_id(call: Call, node: str) -> str | None:
    return call.output(node).external_id


def wf_tracker_uri(call: Call, node: str) -> str | None:
    return call.output(node).tracker_uri


def wf_external_status(call: Call, node: str) -> str | None:
    return call.output(node).external_status


def fs_exists(call: Call, uri: str) -> bool:
    found = call.storage().glob(_path(call, uri))
    if len(found) > int(call.scope.run.site[site.GLOB_MAX]):
        raise el.ELError("FS013: too many globbed files/dirs to do FS operation")
    return bool(found)


def fs_is_dir(call: Call, uri: str) -> bool:
    status = call.storage().status(_path(call, uri))
    return status is not None and status.is_folder


def fs_file_size(call: Call, uri: str) -> int:
    status = call.storage().status(_path(call, uri))
    return status.size if status else -1


def fs_block_size(call: Call, uri: str) -> int:
    status = call.storage().status(_path(call, uri))
    return status.block_size if status else -1


def fs_dir_size(call: Call, uri: str) -> int:
    if not fs_is_dir(call, uri):
        return -1
    return sum(child.size for child in call.storage().children(_path(call, uri)))


def hadoop_counters(call: Call, node: str) -> Mapping[str, Mapping[str, int]]:
    counters = call.output(node).counters
    if counters is None:
        raise el.ELError(f"Hadoop counters not available for action [{node}]")
    renamed = {old: counters[new] for old, new in _COUNTER_GROUPS.items() if new in counters}
    return {**renamed, **counters}


def hadoop_conf(call: Call, address: str, name: str) -> str:
    return call.scope.run.backend.hadoop_configuration(address).get(name, "")


def hcat_exists(call: Call, uri: str) -> bool:
    return call.scope.run.backend.partition_exists(uri)


def airflow_secret(call: Call, name: str) -> str:
    """Stands where the definition had a secret written out."""
    if name not in call.scope.run.secrets:
        raise el.ELError(f"the job has no secret named [{name}]")
    return call.scope.run.secrets[name]


BUILT_IN: Mapping[str, Callable[..., Any]] = {
    "timestamp": timestamp,
    "toJsonStr": to_json,
    "toPropertiesStr": to_properties,
    "toConfigurationStr": to_configuration,
    "wf:id": wf_id,
    "wf:name": wf_name,
    "wf:appPath": wf_app_path,
    "wf:conf": wf_conf,
    "wf:user": wf_user,
    "wf:group": wf_group,
    "wf:callback": wf_callback,
    "wf:run": wf_run,
    "wf:lastErrorNode": wf_last_error_node,
    "wf:transition": wf_transition,
    "wf:errorCode": wf_error_code,
    "wf:errorMessage": wf_error_message,
    "wf:actionData": wf_action_data,
    "wf:actionExternalId": wf_external_id,
    "wf:actionTrackerUri": wf_tracker_uri,
    "wf:actionExternalStatus": wf_external_status,
    "fs:exists": fs_exists,
    "fs:isDir": fs_is_dir,
    "fs:fileSize": fs_file_size,
    "fs:blockSize": fs_block_size,
    "fs:dirSize": fs_dir_size,
    "hadoop:counters": hadoop_counters,
    "hadoop:conf": hadoop_conf,
    "hcat:exists": hcat_exists,
    "airflow:secret": airflow_secret,
}
