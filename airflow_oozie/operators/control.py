"""The control nodes: end, kill, fork, join and decision."""

from collections.abc import Sequence
from typing import Unpack

from airflow.providers.standard.operators.python import BranchPythonOperator

from airflow_oozie.operators.arguments import TaskArguments
from airflow_oozie.operators.node import NodeOperator
from airflow_oozie.workflow.model import Case, Decision, End, Fork, Join, Kill


class EndOperator(NodeOperator):
    """The `<end>` node, of which a workflow has exactly one.

    The task fails if no transition reached it, since only a DAG's last tasks decide a run's state.

    :param task_id: The name of the node, by which transitions lead to it.
    :param kwargs: Airflow's own arguments, such as `pool` and `retries`.
    """

    ui_color = "#d8f0d2"

    def __init__(self, *, task_id: str, **kwargs: Unpack[TaskArguments]) -> None:
        super().__init__(task_id=task_id, **kwargs)
        self.attach(End())


class KillOperator(NodeOperator):
    """A `<kill>` node, which fails its task and ends the job as KILLED.

    :param task_id: The name of the node, by which transitions lead to it.
    :param message: The reason to report, which may hold EL such as `${wf:lastErrorNode()}`.
    :param kwargs: Airflow's own arguments, such as `pool` and `retries`.
    """

    ui_color = "#f8d7da"

    def __init__(self, *, task_id: str, message: str, **kwargs: Unpack[TaskArguments]) -> None:
        super().__init__(task_id=task_id, **kwargs)
        self.attach(Kill(message))


class ForkOperator(NodeOperator):
    """A `<fork>` node, which enters all of its paths at once.

    :param task_id: The name of the node, by which transitions lead to it.
    :param paths: The name of the first node of each path.
    :param kwargs: Airflow's own arguments, such as `pool` and `retries`.
    """

    ui_color = "#e8e8e8"

    def __init__(
        self, *, task_id: str, paths: Sequence[str], **kwargs: Unpack[TaskArguments]
    ) -> None:
        super().__init__(task_id=task_id, **kwargs)
        self.attach(Fork(paths))


class JoinOperator(NodeOperator):
    """A `<join>` node, which goes on once every path of its fork has arrived.

    :param task_id: The name of the node, by which transitions lead to it.
    :param to: The name of the node that follows.
    :param kwargs: Airflow's own arguments, such as `pool` and `retries`.
    """

    ui_color = "#e8e8e8"

    def __init__(self, *, task_id: str, to: str, **kwargs: Unpack[TaskArguments]) -> None:
        super().__init__(task_id=task_id, **kwargs)
        self.attach(Join(to))


class DecisionOperator(NodeOperator, BranchPythonOperator):
    """A `<decision>` node, which takes the first case that is true, or else the default.

    The task skips only what no transition can reach any more. Airflow's own branch operator would
    also skip a node where branches meet, and a handler that another arm of a fork may yet need.

    :param task_id: The name of the node, by which transitions lead to it.
    :param cases: The branches, in the order in which they are tested.
    :param default: The name of the node that follows when no case is true.
    :param kwargs: Airflow's own arguments, such as `pool` and `retries`.
    """

    def __init__(
        self, *, task_id: str, cases: Sequence[Case], default: str, **kwargs: Unpack[TaskArguments]
    ) -> None:
        super().__init__(task_id=task_id, python_callable=NodeOperator.execute, **kwargs)
        self.attach(Decision(cases, default))
