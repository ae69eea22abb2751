"""Writes applications whose actions are replaced."""

import yaml

from tests.harness import apps

CLUSTER = "<resource-manager>rm:8032</resource-manager><name-node>${nameNode}</name-node>"


def settings(folder, **content):
    return apps.write(folder, {"airflow-oozie.yaml": yaml.safe_dump(content, sort_keys=False)})


def elements(tag, texts):
    return "".join(f"<{tag}>{text}</{tag}>" for text in texts)


def hive(script="job.hql", *parameters, head="", tail=""):
    return (
        f'<hive xmlns="uri:oozie:hive-action:1.0">{CLUSTER}{head}<script>{script}</script>'
        f"{elements('param', parameters)}{tail}</hive>"
    )


def hive2(query, url="jdbc:hive2://old-server:10000/default", tail=""):
    return (
        f'<hive2 xmlns="uri:oozie:hive2-action:1.0">{CLUSTER}<jdbc-url>{url}</jdbc-url>'
        f"<query>{query}</query>{tail}</hive2>"
    )


def spark(program, *arguments, name="job", options="", head="", mode="client", files=()):
    options = f"<spark-opts>{options}</spark-opts>" if options else ""
    return (
        f'<spark xmlns="uri:oozie:spark-action:1.0">{CLUSTER}{head}<master>yarn</master>'
        f"<mode>{mode}</mode><name>{name}</name><jar>{program}</jar>{options}"
        f"{elements('arg', arguments)}{elements('file', files)}</spark>"
    )


def delete(path):
    return f'<prepare><delete path="{path}"/></prepare>'


def trigger(stage, *nodes, files=None, replace, **properties):
    """Writes the application `app`, and gives a run that has begun."""
    apps.application(stage.dags_folder / "app", apps.workflow(*nodes), files, **properties)
    settings(stage.dags_folder, replace=replace)
    stage.parse()
    return stage.trigger("app")


class Lost(BaseException):
    """Ends a task with no chance to record anything, as SIGKILL does."""
