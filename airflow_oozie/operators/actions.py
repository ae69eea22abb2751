"""One operator for each built-in action.

`scripts/write-operators` writes this file. To change an argument, edit the action's own class.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Unpack

from airflow_oozie.actions.base import Launcher
from airflow_oozie.actions.distcp import Distcp
from airflow_oozie.actions.email import Email
from airflow_oozie.actions.fs import Chgrp, Chmod, Delete, Fs, Mkdir, Move, Setrep, Touchz
from airflow_oozie.actions.git import Git
from airflow_oozie.actions.hive import Hive, Hive2
from airflow_oozie.actions.java import Java
from airflow_oozie.actions.mapreduce import MapReduce, Pipes, Streaming
from airflow_oozie.actions.pig import Pig
from airflow_oozie.actions.shell import Shell
from airflow_oozie.actions.spark import Spark, Spark3
from airflow_oozie.actions.sqoop import Sqoop
from airflow_oozie.actions.ssh import Ssh
from airflow_oozie.actions.subworkflow import SubWorkflow
from airflow_oozie.operators.action import ActionOperator
from airflow_oozie.operators.arguments import ActionTaskArguments
from airflow_oozie.workflow.job import Job
from airflow_oozie.workflow.model import Credential, Retry


class DistcpOperator(ActionOperator):
    """Copies files with Hadoop's DistCp.

    :param task_id: The id of the task. In a workflow, transitions lead to the node by this name.
    :param java_opts: Options for the JVM, separated by spaces.
    :param arguments: DistCp's command line: options, then the sources, then the target.
    :param prepare: Paths to delete or create before each try, in order.
    :param files: Files to put in the working folder. `path#name` gives one another name there.
    :param archives: Archives to unpack in the working folder. `path#name` names the folder.
    :param resource_manager: The address of YARN's resource manager, which older schemas call
        `<job-tracker>`. The default is the one in `Global`.
    :param launcher: The settings of the container in which the action starts.
    :param name_node: The file system for paths that name none. The default is the one in `Global`.
    :param job_xml: Paths of Hadoop configuration files, which are read before `configuration`.
    :param configuration: Hadoop properties, which win over those of `job_xml` and `Global`.
    :param ok: In a workflow, the node that follows when the action succeeds. It is required there.
    :param error: In a workflow, the node that follows when the action fails. It is required there.
    :param retry: In a workflow, how the action is tried again after it fails. A plain DAG uses
        Airflow's `retries`.
    :param credentials: The credentials that the action uses: their names in a workflow, and each
        `Credential` by its name in a plain DAG.
    :param job: In a plain DAG, the properties, secrets and site settings that the action runs with.
    :param properties: In a plain DAG, more properties, which win over those of `job`. The values
        are Jinja templates.
    :param folder: In a plain DAG, the local folder that holds the action's scripts and `lib/`.
    :param kwargs: Airflow's own arguments, such as `pool` and `retries`.
    """

    action_type = Distcp
    ui_color = "#e3f2d9"

    def __init__(
        self,
        *,
        task_id: str,
        java_opts: str | None = None,
        arguments: Sequence[str] = (),
        prepare: Sequence[Delete | Mkdir] = (),
        files: Sequence[str] = (),
        archives: Sequence[str] = (),
        resource_manager: str | None = None,
        launcher: Launcher | None = None,
        name_node: str | None = None,
        job_xml: Sequence[str] = (),
        configuration: Mapping[str, str] | None = None,
        ok: str | None = None,
        error: str | None = None,
        retry: Retry | None = None,
        credentials: Sequence[str] | Mapping[str, Credential] = (),
        job: Job | None = None,
        properties: Mapping[str, str] | None = None,
        folder: Path | None = None,
        **kwargs: Unpack[ActionTaskArguments],
    ) -> None:
        super().__init__(
            task_id=task_id,
            java_opts=java_opts,
            arguments=arguments,
            prepare=prepare,
            files=files,
            archives=archives,
            resource_manager=resource_manager,
            launcher=launcher,
            name_node=name_node,
            job_xml=job_xml,
            configuration=configuration or {},
            ok=ok,
            error=error,
            retry=retry,
            credentials=credentials,
            job=job,
            properties=properties,
            folder=folder,
            **kwargs,
        )


class EmailOperator(ActionOperator):
    """Sends one email message.

    :param task_id: The id of the task. In a workflow, transitions lead to the node by this name.
    :param to: The recipients, separated by commas.
    :param subject: The subject line.
    :param body: The text of the message.
    :param cc: The recipients of a copy, separated by commas.
    :param bcc: The recipients of a blind copy, separated by commas.
    :param content_type: The type of the body. The default is `text/plain`.
    :param attachment: The paths in storage of files to attach, separated by commas.
    :param ok: In a workflow, the node that follows when the action succeeds. It is required there.
    :param error: In a workflow, the node that follows when the action fails. It is required there.
    :param retry: In a workflow, how the action is tried again after it fails. A plain DAG uses
        Airflow's `retries`.
    :param credentials: The credentials that the action uses: their names in a workflow, and each
        `Credential` by its name in a plain DAG.
    :param job: In a plain DAG, the properties, secrets and site settings that the action runs with.
    :param properties: In a plain DAG, more properties, which win over those of `job`. The values
        are Jinja templates.
    :param folder: In a plain DAG, the local folder that holds the action's scripts and `lib/`.
    :param kwargs: Airflow's own arguments, such as `pool` and `retries`.
    """

    action_type = Email
    ui_color = "#e6faf9"

    def __init__(
        self,
        *,
        task_id: str,
        to: str,
        subject: str,
        body: str,
        cc: str | None = None,
        bcc: str | None = None,
        content_type: str | None = None,
        attachment: str | None = None,
        ok: str | None = None,
        error: str | None = None,
        retry: Retry | None = None,
        credentials: Sequence[str] | Mapping[str, Credential] = (),
        job: Job | None = None,
        properties: Mapping[str, str] | None = None,
        folder: Path | None = None,
        **kwargs: Unpack[ActionTaskArguments],
    ) -> None:
        super().__init__(
            task_id=task_id,
            to=to,
            subject=subject,
            body=body,
            cc=cc,
            bcc=bcc,
            content_type=content_type,
            attachment=attachment,
            ok=ok,
            error=error,
            retry=retry,
            credentials=credentials,
            job=job,
            properties=properties,
            folder=folder,
            **kwargs,
        )


class FsOperator(ActionOperator):
    """Deletes, creates, moves and changes paths in storage.

    :param task_id: The id of the task. In a workflow, transitions lead to the node by this name.
    :param commands: The commands, which run in order. The first that fails stops the action, and
        nothing is undone.
    :param name_node: The file system for paths that name none. The default is the one in `Global`.
    :param job_xml: Paths of Hadoop configuration files, which are read before `configuration`.
    :param configuration: Hadoop properties, which win over those of `job_xml` and `Global`.
    :param ok: In a workflow, the node that follows when the action succeeds. It is required there.
    :param error: In a workflow, the node that follows when the action fails. It is required there.
    :param retry: In a workflow, how the action is tried again after it fails. A plain DAG uses
        Airflow's `retries`.
    :param credentials: The credentials that the action uses: their names in a workflow, and each
        `Credential` by its name in a plain DAG.
    :param job: In a plain DAG, the properties, secrets and site settings that the action runs with.
    :param properties: In a plain DAG, more properties, which win over those of `job`. The values
        are Jinja templates.
    :param folder: In a plain DAG, the local folder that holds the action's scripts and `lib/`.
    :param kwargs: Airflow's own arguments, such as `pool` and `retries`.
    """

    action_type = Fs
    ui_color = "#e3f2d9"

    def __init__(
        self,
        *,
        task_id: str,
        commands: Sequence[Delete | Mkdir | Move | Chmod | Chgrp | Touchz | Setrep] = (),
        name_node: str | None = None,
        job_xml: Sequence[str] = (),
        configuration: Mapping[str, str] | None = None,
        ok: str | None = None,
        error: str | None = None,
        retry: Retry | None = None,
        credentials: Sequence[str] | Mapping[str, Credential] = (),
        job: Job | None = None,
        properties: Mapping[str, str] | None = None,
        folder: Path | None = None,
        **kwargs: Unpack[ActionTaskArguments],
    ) -> None:
        super().__init__(
            task_id=task_id,
            commands=commands,
            name_node=name_node,
            job_xml=job_xml,
            configuration=configuration or {},
            ok=ok,
            error=error,
            retry=retry,
            credentials=credentials,
            job=job,
            properties=properties,
            folder=folder,
            **kwargs,
        )


class GitOperator(ActionOperator):
    """Clones a Git repository into storage.

    :param task_id: The id of the task. In a workflow, transitions lead to the node by this name.
    :param git_uri: The address of the repository.
    :param destination_uri: The folder in storage that receives the clone.
    :param branch: The branch to check out. The default is the repository's own.
    :param key_path: The path, in storage, of a private SSH key for the repository.
    :param prepare: Paths to delete or create before each try, in order.
    :param files: Files to put in the working folder. `path#name` gives one another name there.
    :param archives: Archives to unpack in the working folder. `path#name` names the folder.
    :param resource_manager: The address of YARN's resource manager, which older schemas call
        `<job-tracker>`. The default is the one in `Global`.
    :param launcher: The settings of the container in which the action starts.
    :param name_node: The file system for paths that name none. The default is the one in `Global`.
    :param job_xml: Paths of Hadoop configuration files, which are read before `configuration`.
    :param configuration: Hadoop properties, which win over those of `job_xml` and `Global`.
    :param ok: In a workflow, the node that follows when the action succeeds. It is required there.
    :param error: In a workflow, the node that follows when the action fails. It is required there.
    :param retry: In a workflow, how the action is tried again after it fails. A plain DAG uses
        Airflow's `retries`.
    :param credentials: The credentials that the action uses: their names in a workflow, and each
        `Credential` by its name in a plain DAG.
    :param job: In a plain DAG, the properties, secrets and site settings that the action runs with.
    :param properties: In a plain DAG, more properties, which win over those of `job`. The values
        are Jinja templates.
    :param folder: In a plain DAG, the local folder that holds the action's scripts and `lib/`.
    :param kwargs: Airflow's own arguments, such as `pool` and `retries`.
    """

    action_type = Git
    ui_color = "#ece6f5"

    def __init__(
        self,
        *,
        task_id: str,
        git_uri: str,
        destination_uri: str,
        branch: str | None = None,
        key_path: str | None = None,
        prepare: Sequence[Delete | Mkdir] = (),
        files: Sequence[str] = (),
        archives: Sequence[str] = (),
        resource_manager: str | None = None,
        launcher: Launcher | None = None,
        name_node: str | None = None,
        job_xml: Sequence[str] = (),
        configuration: Mapping[str, str] | None = None,
        ok: str | None = None,
        error: str | None = None,
        retry: Retry | None = None,
        credentials: Sequence[str] | Mapping[str, Credential] = (),
        job: Job | None = None,
        properties: Mapping[str, str] | None = None,
        folder: Path | None = None,
        **kwargs: Unpack[ActionTaskArguments],
    ) -> None:
        super().__init__(
            task_id=task_id,
            git_uri=git_uri,
            destination_uri=destination_uri,
            branch=branch,
            key_path=key_path,
            prepare=prepare,
            files=files,
            archives=archives,
            resource_manager=resource_manager,
            launcher=launcher,
            name_node=name_node,
            job_xml=job_xml,
            configuration=configuration or {},
            ok=ok,
            error=error,
            retry=retry,
            credentials=credentials,
            job=job,
            properties=properties,
            folder=folder,
            **kwargs,
        )


class HiveOperator(ActionOperator):
    """Runs a Hive script or query with the Hive client.

    :param task_id: The id of the task. In a workflow, transitions lead to the node by this name.
    :param script: The path of the Hive script, relative to the application. Give this or `query`.
    :param query: The statements to run, in place of a `script`.
    :param parameters: Hive variables, each as `NAME=value`.
    :param arguments: More arguments for the client's command line.
    :param prepare: Paths to delete or create before each try, in order.
    :param files: Files to put in the working folder. `path#name` gives one another name there.
    :param archives: Archives to unpack in the working folder. `path#name` names the folder.
    :param resource_manager: The address of YARN's resource manager, which older schemas call
        `<job-tracker>`. The default is the one in `Global`.
    :param launcher: The settings of the container in which the action starts.
    :param name_node: The file system for paths that name none. The default is the one in `Global`.
    :param job_xml: Paths of Hadoop configuration files, which are read before `configuration`.
    :param configuration: Hadoop properties, which win over those of `job_xml` and `Global`.
    :param ok: In a workflow, the node that follows when the action succeeds. It is required there.
    :param error: In a workflow, the node that follows when the action fails. It is required there.
    :param retry: In a workflow, how the action is tried again after it fails. A plain DAG uses
        Airflow's `retries`.
    :param credentials: The credentials that the action uses: their names in a workflow, and each
        `Credential` by its name in a plain DAG.
    :param job: In a plain DAG, the properties, secrets and site settings that the action runs with.
    :param properties: In a plain DAG, more properties, which win over those of `job`. The values
        are Jinja templates.
    :param folder: In a plain DAG, the local folder that holds the action's scripts and `lib/`.
    :param kwargs: Airflow's own arguments, such as `pool` and `retries`.
    """

    action_type = Hive
    ui_color = "#fdf3c4"

    def __init__(
        self,
        *,
        task_id: str,
        script: str | None = None,
        query: str | None = None,
        parameters: Sequence[str] = (),
        arguments: Sequence[str] = (),
        prepare: Sequence[Delete | Mkdir] = (),
        files: Sequence[str] = (),
        archives: Sequence[str] = (),
        resource_manager: str | None = None,
        launcher: Launcher | None = None,
        name_node: str | None = None,
        job_xml: Sequence[str] = (),
        configuration: Mapping[str, str] | None = None,
        ok: str | None = None,
        error: str | None = None,
        retry: Retry | None = None,
        credentials: Sequence[str] | Mapping[str, Credential] = (),
        job: Job | None = None,
        properties: Mapping[str, str] | None = None,
        folder: Path | None = None,
        **kwargs: Unpack[ActionTaskArguments],
    ) -> None:
        super().__init__(
            task_id=task_id,
            script=script,
            query=query,
            parameters=parameters,
            arguments=arguments,
            prepare=prepare,
            files=files,
            archives=archives,
            resource_manager=resource_manager,
            launcher=launcher,
            name_node=name_node,
            job_xml=job_xml,
            configuration=configuration or {},
            ok=ok,
            error=error,
            retry=retry,
            credentials=credentials,
            job=job,
            properties=properties,
            folder=folder,
            **kwargs,
        )


class Hive2Operator(ActionOperator):
    """Runs a Hive script or query on a HiveServer2, with Beeline.

    :param task_id: The id of the task. In a workflow, transitions lead to the node by this name.
    :param jdbc_url: The server's JDBC address, such as `jdbc:hive2://host:10000/default`.
    :param password: The user's password. Write an expression such as `${hivePassword}`, and make
        that property a `Secret`.
    :param script: The path of the Hive script, relative to the application. Give this or `query`.
    :param query: The statements to run, in place of a `script`.
    :param parameters: Hive variables, each as `NAME=value`.
    :param arguments: More arguments for the client's command line.
    :param prepare: Paths to delete or create before each try, in order.
    :param files: Files to put in the working folder. `path#name` gives one another name there.
    :param archives: Archives to unpack in the working folder. `path#name` names the folder.
    :param resource_manager: The address of YARN's resource manager, which older schemas call
        `<job-tracker>`. The default is the one in `Global`.
    :param launcher: The settings of the container in which the action starts.
    :param name_node: The file system for paths that name none. The default is the one in `Global`.
    :param job_xml: Paths of Hadoop configuration files, which are read before `configuration`.
    :param configuration: Hadoop properties, which win over those of `job_xml` and `Global`.
    :param ok: In a workflow, the node that follows when the action succeeds. It is required there.
    :param error: In a workflow, the node that follows when the action fails. It is required there.
    :param retry: In a workflow, how the action is tried again after it fails. A plain DAG uses
        Airflow's `retries`.
    :param credentials: The credentials that the action uses: their names in a workflow, and each
        `Credential` by its name in a plain DAG.
    :param job: In a plain DAG, the properties, secrets and site settings that the action runs with.
    :param properties: In a plain DAG, more properties, which win over those of `job`. The values
        are Jinja templates.
    :param folder: In a plain DAG, the local folder that holds the action's scripts and `lib/`.
    :param kwargs: Airflow's own arguments, such as `pool` and `retries`.
    """

    action_type = Hive2
    ui_color = "#fdf3c4"

    def __init__(
        self,
        *,
        task_id: str,
        jdbc_url: str,
        password: str | None = None,
        script: str | None = None,
        query: str | None = None,
        parameters: Sequence[str] = (),
        arguments: Sequence[str] = (),
        prepare: Sequence[Delete | Mkdir] = (),
        files: Sequence[str] = (),
        archives: Sequence[str] = (),
        resource_manager: str | None = None,
        launcher: Launcher | None = None,
        name_node: str | None = None,
        job_xml: Sequence[str] = (),
        configuration: Mapping[str, str] | None = None,
        ok: str | None = None,
        error: str | None = None,
        retry: Retry | None = None,
        credentials: Sequence[str] | Mapping[str, Credential] = (),
        job: Job | None = None,
        properties: Mapping[str, str] | None = None,
        folder: Path | None = None,
        **kwargs: Unpack[ActionTaskArguments],
    ) -> None:
        super().__init__(
            task_id=task_id,
            jdbc_url=jdbc_url,
            password=password,
            script=script,
            query=query,
            parameters=parameters,
            arguments=arguments,
            prepare=prepare,
            files=files,
            archives=archives,
            resource_manager=resource_manager,
            launcher=launcher,
            name_node=name_node,
            job_xml=job_xml,
            configuration=configuration or {},
            ok=ok,
            error=error,
            retry=retry,
            credentials=credentials,
            job=job,
            properties=properties,
            folder=folder,
            **kwargs,
        )


class JavaOperator(ActionOperator):
    """Calls the main method of a Java class, on Hadoop's class path.

    :param task_id: The id of the task. In a workflow, transitions lead to the node by this name.
    :param java_class: The class to run, which is `<main-class>` in the XML.
    :param java_opts: Options for the JVM, in one string.
    :param java_opt: Options for the JVM, one in each item, as an alternative to `java_opts`.
    :param arguments: The arguments of the main method.
    :param capture_output: Whether the properties that the program writes to the file named by
        `oozie.action.output.properties` become `wf:actionData`.
    :param prepare: Paths to delete or create before each try, in order.
    :param files: Files to put in the working folder. `path#name` gives one another name there.
    :param archives: Archives to unpack in the working folder. `path#name` names the folder.
    :param resource_manager: The address of YARN's resource manager, which older schemas call
        `<job-tracker>`. The default is the one in `Global`.
    :param launcher: The settings of the container in which the action starts.
    :param name_node: The file system for paths that name none. The default is the one in `Global`.
    :param job_xml: Paths of Hadoop configuration files, which are read before `configuration`.
    :param configuration: Hadoop properties, which win over those of `job_xml` and `Global`.
    :param ok: In a workflow, the node that follows when the action succeeds. It is required there.
    :param error: In a workflow, the node that follows when the action fails. It is required there.
    :param retry: In a workflow, how the action is tried again after it fails. A plain DAG uses
        Airflow's `retries`.
    :param credentials: The credentials that the action uses: their names in a workflow, and each
        `Credential` by its name in a plain DAG.
    :param job: In a plain DAG, the properties, secrets and site settings that the action runs with.
    :param properties: In a plain DAG, more properties, which win over those of `job`. The values
        are Jinja templates.
    :param folder: In a plain DAG, the local folder that holds the action's scripts and `lib/`.
    :param kwargs: Airflow's own arguments, such as `pool` and `retries`.
    """

    action_type = Java
    ui_color = "#f3e3d3"

    def __init__(
        self,
        *,
        task_id: str,
        java_class: str,
        java_opts: str | None = None,
        java_opt: Sequence[str] = (),
        arguments: Sequence[str] = (),
        capture_output: bool = False,
        prepare: Sequence[Delete | Mkdir] = (),
        files: Sequence[str] = (),
        archives: Sequence[str] = (),
        resource_manager: str | None = None,
        launcher: Launcher | None = None,
        name_node: str | None = None,
        job_xml: Sequence[str] = (),
        configuration: Mapping[str, str] | None = None,
        ok: str | None = None,
        error: str | None = None,
        retry: Retry | None = None,
        credentials: Sequence[str] | Mapping[str, Credential] = (),
        job: Job | None = None,
        properties: Mapping[str, str] | None = None,
        folder: Path | None = None,
        **kwargs: Unpack[ActionTaskArguments],
    ) -> None:
        super().__init__(
            task_id=task_id,
            java_class=java_class,
            java_opts=java_opts,
            java_opt=java_opt,
            arguments=arguments,
            capture_output=capture_output,
            prepare=prepare,
            files=files,
            archives=archives,
            resource_manager=resource_manager,
            launcher=launcher,
            name_node=name_node,
            job_xml=job_xml,
            configuration=configuration or {},
            ok=ok,
            error=error,
            retry=retry,
            credentials=credentials,
            job=job,
            properties=properties,
            folder=folder,
            **kwargs,
        )


class MapReduceOperator(ActionOperator):
    """Runs the MapReduce job that `configuration` describes.

    :param task_id: The id of the task. In a workflow, transitions lead to the node by this name.
    :param streaming: The programs, for a Hadoop Streaming job.
    :param pipes: The program and classes, for a Hadoop Pipes job.
    :param config_class: An `OozieActionConfigurator` class that changes the job's configuration.
    :param prepare: Paths to delete or create before each try, in order.
    :param files: Files to put in the working folder. `path#name` gives one another name there.
    :param archives: Archives to unpack in the working folder. `path#name` names the folder.
    :param resource_manager: The address of YARN's resource manager, which older schemas call
        `<job-tracker>`. The default is the one in `Global`.
    :param launcher: The settings of the container in which the action starts.
    :param name_node: The file system for paths that name none. The default is the one in `Global`.
    :param job_xml: Paths of Hadoop configuration files, which are read before `configuration`.
    :param configuration: Hadoop properties, which win over those of `job_xml` and `Global`.
    :param ok: In a workflow, the node that follows when the action succeeds. It is required there.
    :param error: In a workflow, the node that follows when the action fails. It is required there.
    :param retry: In a workflow, how the action is tried again after it fails. A plain DAG uses
        Airflow's `retries`.
    :param credentials: The credentials that the action uses: their names in a workflow, and each
        `Credential` by its name in a plain DAG.
    :param job: In a plain DAG, the properties, secrets and site settings that the action runs with.
    :param properties: In a plain DAG, more properties, which win over those of `job`. The values
        are Jinja templates.
    :param folder: In a plain DAG, the local folder that holds the action's scripts and `lib/`.
    :param kwargs: Airflow's own arguments, such as `pool` and `retries`.
    """

    action_type = MapReduce
    ui_color = "#fbeccb"

    def __init__(
        self,
        *,
        task_id: str,
        streaming: Streaming | None = None,
        pipes: Pipes | None = None,
        config_class: str | None = None,
        prepare: Sequence[Delete | Mkdir] = (),
        files: Sequence[str] = (),
        archives: Sequence[str] = (),
        resource_manager: str | None = None,
        launcher: Launcher | None = None,
        name_node: str | None = None,
        job_xml: Sequence[str] = (),
        configuration: Mapping[str, str] | None = None,
        ok: str | None = None,
        error: str | None = None,
        retry: Retry | None = None,
        credentials: Sequence[str] | Mapping[str, Credential] = (),
        job: Job | None = None,
        properties: Mapping[str, str] | None = None,
        folder: Path | None = None,
        **kwargs: Unpack[ActionTaskArguments],
    ) -> None:
        super().__init__(
            task_id=task_id,
            streaming=streaming,
            pipes=pipes,
            config_class=config_class,
            prepare=prepare,
            files=files,
            archives=archives,
            resource_manager=resource_manager,
            launcher=launcher,
            name_node=name_node,
            job_xml=job_xml,
            configuration=configuration or {},
            ok=ok,
            error=error,
            retry=retry,
            credentials=credentials,
            job=job,
            properties=properties,
            folder=folder,
            **kwargs,
        )


class PigOperator(ActionOperator):
    """Runs a Pig script.

    :param task_id: The id of the task. In a workflow, transitions lead to the node by this name.
    :param script: The path of the script, relative to the application.
    :param parameters: The script's parameters, each as `NAME=value`.
    :param arguments: More arguments for Pig's command line.
    :param prepare: Paths to delete or create before each try, in order.
    :param files: Files to put in the working folder. `path#name` gives one another name there.
    :param archives: Archives to unpack in the working folder. `path#name` names the folder.
    :param resource_manager: The address of YARN's resource manager, which older schemas call
        `<job-tracker>`. The default is the one in `Global`.
    :param launcher: The settings of the container in which the action starts.
    :param name_node: The file system for paths that name none. The default is the one in `Global`.
    :param job_xml: Paths of Hadoop configuration files, which are read before `configuration`.
    :param configuration: Hadoop properties, which win over those of `job_xml` and `Global`.
    :param ok: In a workflow, the node that follows when the action succeeds. It is required there.
    :param error: In a workflow, the node that follows when the action fails. It is required there.
    :param retry: In a workflow, how the action is tried again after it fails. A plain DAG uses
        Airflow's `retries`.
    :param credentials: The credentials that the action uses: their names in a workflow, and each
        `Credential` by its name in a plain DAG.
    :param job: In a plain DAG, the properties, secrets and site settings that the action runs with.
    :param properties: In a plain DAG, more properties, which win over those of `job`. The values
        are Jinja templates.
    :param folder: In a plain DAG, the local folder that holds the action's scripts and `lib/`.
    :param kwargs: Airflow's own arguments, such as `pool` and `retries`.
    """

    action_type = Pig
    ui_color = "#f9e0e6"

    def __init__(
        self,
        *,
        task_id: str,
        script: str,
        parameters: Sequence[str] = (),
        arguments: Sequence[str] = (),
        prepare: Sequence[Delete | Mkdir] = (),
        files: Sequence[str] = (),
        archives: Sequence[str] = (),
        resource_manager: str | None = None,
        launcher: Launcher | None = None,
        name_node: str | None = None,
        job_xml: Sequence[str] = (),
        configuration: Mapping[str, str] | None = None,
        ok: str | None = None,
        error: str | None = None,
        retry: Retry | None = None,
        credentials: Sequence[str] | Mapping[str, Credential] = (),
        job: Job | None = None,
        properties: Mapping[str, str] | None = None,
        folder: Path | None = None,
        **kwargs: Unpack[ActionTaskArguments],
    ) -> None:
        super().__init__(
            task_id=task_id,
            script=script,
            parameters=parameters,
            arguments=arguments,
            prepare=prepare,
            files=files,
            archives=archives,
            resource_manager=resource_manager,
            launcher=launcher,
            name_node=name_node,
            job_xml=job_xml,
            configuration=configuration or {},
            ok=ok,
            error=error,
            retry=retry,
            credentials=credentials,
            job=job,
            properties=properties,
            folder=folder,
            **kwargs,
        )


class ShellOperator(ActionOperator):
    """Starts one program directly: no shell reads its arguments.

    :param task_id: The id of the task. In a workflow, transitions lead to the node by this name.
    :param exec: The program: a command on the `PATH`, or the name of one of `files`.
    :param arguments: The arguments of the program.
    :param env_vars: Environment variables, each as `NAME=value`.
    :param capture_output: Whether the `name=value` lines that the program prints become
        `wf:actionData`.
    :param prepare: Paths to delete or create before each try, in order.
    :param files: Files to put in the working folder. `path#name` gives one another name there.
    :param archives: Archives to unpack in the working folder. `path#name` names the folder.
    :param resource_manager: The address of YARN's resource manager, which older schemas call
        `<job-tracker>`. The default is the one in `Global`.
    :param launcher: The settings of the container in which the action starts.
    :param name_node: The file system for paths that name none. The default is the one in `Global`.
    :param job_xml: Paths of Hadoop configuration files, which are read before `configuration`.
    :param configuration: Hadoop properties, which win over those of `job_xml` and `Global`.
    :param ok: In a workflow, the node that follows when the action succeeds. It is required there.
    :param error: In a workflow, the node that follows when the action fails. It is required there.
    :param retry: In a workflow, how the action is tried again after it fails. A plain DAG uses
        Airflow's `retries`.
    :param credentials: The credentials that the action uses: their names in a workflow, and each
        `Credential` by its name in a plain DAG.
    :param job: In a plain DAG, the properties, secrets and site settings that the action runs with.
    :param properties: In a plain DAG, more properties, which win over those of `job`. The values
        are Jinja templates.
    :param folder: In a plain DAG, the local folder that holds the action's scripts and `lib/`.
    :param kwargs: Airflow's own arguments, such as `pool` and `retries`.
    """

    action_type = Shell
    ui_color = "#f0ede4"

    def __init__(
        self,
        *,
        task_id: str,
        exec: str,
        arguments: Sequence[str] = (),
        env_vars: Sequence[str] = (),
        capture_output: bool = False,
        prepare: Sequence[Delete | Mkdir] = (),
        files: Sequence[str] = (),
        archives: Sequence[str] = (),
        resource_manager: str | None = None,
        launcher: Launcher | None = None,
        name_node: str | None = None,
        job_xml: Sequence[str] = (),
        configuration: Mapping[str, str] | None = None,
        ok: str | None = None,
        error: str | None = None,
        retry: Retry | None = None,
        credentials: Sequence[str] | Mapping[str, Credential] = (),
        job: Job | None = None,
        properties: Mapping[str, str] | None = None,
        folder: Path | None = None,
        **kwargs: Unpack[ActionTaskArguments],
    ) -> None:
        super().__init__(
            task_id=task_id,
            exec=exec,
            arguments=arguments,
            env_vars=env_vars,
            capture_output=capture_output,
            prepare=prepare,
            files=files,
            archives=archives,
            resource_manager=resource_manager,
            launcher=launcher,
            name_node=name_node,
            job_xml=job_xml,
            configuration=configuration or {},
            ok=ok,
            error=error,
            retry=retry,
            credentials=credentials,
            job=job,
            properties=properties,
            folder=folder,
            **kwargs,
        )


class SparkOperator(ActionOperator):
    """Submits a jar or a Python file to Spark.

    :param task_id: The id of the task. In a workflow, transitions lead to the node by this name.
    :param master: Spark's master, such as `yarn` or `local[*]`.
    :param job_name: The name of the Spark application, which is `<name>` in the XML.
    :param jar: The path of the application's jar or Python file.
    :param mode: The deploy mode: `client` or `cluster`.
    :param java_class: The main class, for a jar.
    :param spark_opts: More options for `spark-submit`, in one string.
    :param arguments: The arguments of the application.
    :param prepare: Paths to delete or create before each try, in order.
    :param files: Files to put in the working folder. `path#name` gives one another name there.
    :param archives: Archives to unpack in the working folder. `path#name` names the folder.
    :param resource_manager: The address of YARN's resource manager, which older schemas call
        `<job-tracker>`. The default is the one in `Global`.
    :param launcher: The settings of the container in which the action starts.
    :param name_node: The file system for paths that name none. The default is the one in `Global`.
    :param job_xml: Paths of Hadoop configuration files, which are read before `configuration`.
    :param configuration: Hadoop properties, which win over those of `job_xml` and `Global`.
    :param ok: In a workflow, the node that follows when the action succeeds. It is required there.
    :param error: In a workflow, the node that follows when the action fails. It is required there.
    :param retry: In a workflow, how the action is tried again after it fails. A plain DAG uses
        Airflow's `retries`.
    :param credentials: The credentials that the action uses: their names in a workflow, and each
        `Credential` by its name in a plain DAG.
    :param job: In a plain DAG, the properties, secrets and site settings that the action runs with.
    :param properties: In a plain DAG, more properties, which win over those of `job`. The values
        are Jinja templates.
    :param folder: In a plain DAG, the local folder that holds the action's scripts and `lib/`.
    :param kwargs: Airflow's own arguments, such as `pool` and `retries`.
    """

    action_type = Spark
    ui_color = "#fde0cc"

    def __init__(
        self,
        *,
        task_id: str,
        master: str,
        job_name: str,
        jar: str,
        mode: str | None = None,
        java_class: str | None = None,
        spark_opts: str | None = None,
        arguments: Sequence[str] = (),
        prepare: Sequence[Delete | Mkdir] = (),
        files: Sequence[str] = (),
        archives: Sequence[str] = (),
        resource_manager: str | None = None,
        launcher: Launcher | None = None,
        name_node: str | None = None,
        job_xml: Sequence[str] = (),
        configuration: Mapping[str, str] | None = None,
        ok: str | None = None,
        error: str | None = None,
        retry: Retry | None = None,
        credentials: Sequence[str] | Mapping[str, Credential] = (),
        job: Job | None = None,
        properties: Mapping[str, str] | None = None,
        folder: Path | None = None,
        **kwargs: Unpack[ActionTaskArguments],
    ) -> None:
        super().__init__(
            task_id=task_id,
            master=master,
            job_name=job_name,
            jar=jar,
            mode=mode,
            java_class=java_class,
            spark_opts=spark_opts,
            arguments=arguments,
            prepare=prepare,
            files=files,
            archives=archives,
            resource_manager=resource_manager,
            launcher=launcher,
            name_node=name_node,
            job_xml=job_xml,
            configuration=configuration or {},
            ok=ok,
            error=error,
            retry=retry,
            credentials=credentials,
            job=job,
            properties=properties,
            folder=folder,
            **kwargs,
        )


class Spark3Operator(ActionOperator):
    """Submits a jar or a Python file to Spark 3, as Cloudera's `<spark3>` action does.

    The action has a sharelib and default settings of its own.

    :param task_id: The id of the task. In a workflow, transitions lead to the node by this name.
    :param master: Spark's master, such as `yarn` or `local[*]`.
    :param job_name: The name of the Spark application, which is `<name>` in the XML.
    :param jar: The path of the application's jar or Python file.
    :param mode: The deploy mode: `client` or `cluster`.
    :param java_class: The main class, for a jar.
    :param spark_opts: More options for `spark-submit`, in one string.
    :param arguments: The arguments of the application.
    :param prepare: Paths to delete or create before each try, in order.
    :param files: Files to put in the working folder. `path#name` gives one another name there.
    :param archives: Archives to unpack in the working folder. `path#name` names the folder.
    :param resource_manager: The address of YARN's resource manager, which older schemas call
        `<job-tracker>`. The default is the one in `Global`.
    :param launcher: The settings of the container in which the action starts.
    :param name_node: The file system for paths that name none. The default is the one in `Global`.
    :param job_xml: Paths of Hadoop configuration files, which are read before `configuration`.
    :param configuration: Hadoop properties, which win over those of `job_xml` and `Global`.
    :param ok: In a workflow, the node that follows when the action succeeds. It is required there.
    :param error: In a workflow, the node that follows when the action fails. It is required there.
    :param retry: In a workflow, how the action is tried again after it fails. A plain DAG uses
        Airflow's `retries`.
    :param credentials: The credentials that the action uses: their names in a workflow, and each
        `Credential` by its name in a plain DAG.
    :param job: In a plain DAG, the properties, secrets and site settings that the action runs with.
    :param properties: In a plain DAG, more properties, which win over those of `job`. The values
        are Jinja templates.
    :param folder: In a plain DAG, the local folder that holds the action's scripts and `lib/`.
    :param kwargs: Airflow's own arguments, such as `pool` and `retries`.
    """

    action_type = Spark3
    ui_color = "#fde0cc"

    def __init__(
        self,
        *,
        task_id: str,
        master: str,
        job_name: str,
        jar: str,
        mode: str | None = None,
        java_class: str | None = None,
        spark_opts: str | None = None,
        arguments: Sequence[str] = (),
        prepare: Sequence[Delete | Mkdir] = (),
        files: Sequence[str] = (),
        archives: Sequence[str] = (),
        resource_manager: str | None = None,
        launcher: Launcher | None = None,
        name_node: str | None = None,
        job_xml: Sequence[str] = (),
        configuration: Mapping[str, str] | None = None,
        ok: str | None = None,
        error: str | None = None,
        retry: Retry | None = None,
        credentials: Sequence[str] | Mapping[str, Credential] = (),
        job: Job | None = None,
        properties: Mapping[str, str] | None = None,
        folder: Path | None = None,
        **kwargs: Unpack[ActionTaskArguments],
    ) -> None:
        super().__init__(
            task_id=task_id,
            master=master,
            job_name=job_name,
            jar=jar,
            mode=mode,
            java_class=java_class,
            spark_opts=spark_opts,
            arguments=arguments,
            prepare=prepare,
            files=files,
            archives=archives,
            resource_manager=resource_manager,
            launcher=launcher,
            name_node=name_node,
            job_xml=job_xml,
            configuration=configuration or {},
            ok=ok,
            error=error,
            retry=retry,
            credentials=credentials,
            job=job,
            properties=properties,
            folder=folder,
            **kwargs,
        )


class SqoopOperator(ActionOperator):
    """Runs a Sqoop import, export or eval.

    :param task_id: The id of the task. In a workflow, transitions lead to the node by this name.
    :param command: Sqoop's command line in one string, which is split at spaces. Give this or
        `arguments`.
    :param arguments: Sqoop's command line, one argument in each item.
    :param prepare: Paths to delete or create before each try, in order.
    :param files: Files to put in the working folder. `path#name` gives one another name there.
    :param archives: Archives to unpack in the working folder. `path#name` names the folder.
    :param resource_manager: The address of YARN's resource manager, which older schemas call
        `<job-tracker>`. The default is the one in `Global`.
    :param launcher: The settings of the container in which the action starts.
    :param name_node: The file system for paths that name none. The default is the one in `Global`.
    :param job_xml: Paths of Hadoop configuration files, which are read before `configuration`.
    :param configuration: Hadoop properties, which win over those of `job_xml` and `Global`.
    :param ok: In a workflow, the node that follows when the action succeeds. It is required there.
    :param error: In a workflow, the node that follows when the action fails. It is required there.
    :param retry: In a workflow, how the action is tried again after it fails. A plain DAG uses
        Airflow's `retries`.
    :param credentials: The credentials that the action uses: their names in a workflow, and each
        `Credential` by its name in a plain DAG.
    :param job: In a plain DAG, the properties, secrets and site settings that the action runs with.
    :param properties: In a plain DAG, more properties, which win over those of `job`. The values
        are Jinja templates.
    :param folder: In a plain DAG, the local folder that holds the action's scripts and `lib/`.
    :param kwargs: Airflow's own arguments, such as `pool` and `retries`.
    """

    action_type = Sqoop
    ui_color = "#d9e8f7"

    def __init__(
        self,
        *,
        task_id: str,
        command: str | None = None,
        arguments: Sequence[str] = (),
        prepare: Sequence[Delete | Mkdir] = (),
        files: Sequence[str] = (),
        archives: Sequence[str] = (),
        resource_manager: str | None = None,
        launcher: Launcher | None = None,
        name_node: str | None = None,
        job_xml: Sequence[str] = (),
        configuration: Mapping[str, str] | None = None,
        ok: str | None = None,
        error: str | None = None,
        retry: Retry | None = None,
        credentials: Sequence[str] | Mapping[str, Credential] = (),
        job: Job | None = None,
        properties: Mapping[str, str] | None = None,
        folder: Path | None = None,
        **kwargs: Unpack[ActionTaskArguments],
    ) -> None:
        super().__init__(
            task_id=task_id,
            command=command,
            arguments=arguments,
            prepare=prepare,
            files=files,
            archives=archives,
            resource_manager=resource_manager,
            launcher=launcher,
            name_node=name_node,
            job_xml=job_xml,
            configuration=configuration or {},
            ok=ok,
            error=error,
            retry=retry,
            credentials=credentials,
            job=job,
            properties=properties,
            folder=folder,
            **kwargs,
        )


class SshOperator(ActionOperator):
    """Runs a command on another host, whose shell interprets the command and its arguments.

    :param task_id: The id of the task. In a workflow, transitions lead to the node by this name.
    :param host: The host, as `host` or `user@host`. An Airflow connection says how to log in.
    :param command: The command to run.
    :param split_arguments: The `<args>` elements: arguments that are split at spaces.
    :param arguments: The `<arg>` elements: arguments that may hold spaces.
    :param capture_output: Whether the `name=value` lines that the command prints become
        `wf:actionData`.
    :param ok: In a workflow, the node that follows when the action succeeds. It is required there.
    :param error: In a workflow, the node that follows when the action fails. It is required there.
    :param retry: In a workflow, how the action is tried again after it fails. A plain DAG uses
        Airflow's `retries`.
    :param credentials: The credentials that the action uses: their names in a workflow, and each
        `Credential` by its name in a plain DAG.
    :param job: In a plain DAG, the properties, secrets and site settings that the action runs with.
    :param properties: In a plain DAG, more properties, which win over those of `job`. The values
        are Jinja templates.
    :param folder: In a plain DAG, the local folder that holds the action's scripts and `lib/`.
    :param kwargs: Airflow's own arguments, such as `pool` and `retries`.
    """

    action_type = Ssh
    ui_color = "#f0ede4"

    def __init__(
        self,
        *,
        task_id: str,
        host: str,
        command: str,
        split_arguments: Sequence[str] = (),
        arguments: Sequence[str] = (),
        capture_output: bool = False,
        ok: str | None = None,
        error: str | None = None,
        retry: Retry | None = None,
        credentials: Sequence[str] | Mapping[str, Credential] = (),
        job: Job | None = None,
        properties: Mapping[str, str] | None = None,
        folder: Path | None = None,
        **kwargs: Unpack[ActionTaskArguments],
    ) -> None:
        super().__init__(
            task_id=task_id,
            host=host,
            command=command,
            split_arguments=split_arguments,
            arguments=arguments,
            capture_output=capture_output,
            ok=ok,
            error=error,
            retry=retry,
            credentials=credentials,
            job=job,
            properties=properties,
            folder=folder,
            **kwargs,
        )


class SubWorkflowOperator(ActionOperator):
    """Runs a whole child workflow inside one task.

    Use it for a child whose path only the run knows, or that calls its own caller.
    `SubWorkflowGroup` draws a child's nodes as tasks.

    :param task_id: The id of the task. In a workflow, transitions lead to the node by this name.
    :param app_path: The path of the child's application.
    :param propagate_configuration: Whether the child gets all of its parent's properties.
    :param configuration: Properties for the child, which win over propagated ones.
    :param ok: In a workflow, the node that follows when the action succeeds. It is required there.
    :param error: In a workflow, the node that follows when the action fails. It is required there.
    :param retry: In a workflow, how the action is tried again after it fails. A plain DAG uses
        Airflow's `retries`.
    :param credentials: The credentials that the action uses: their names in a workflow, and each
        `Credential` by its name in a plain DAG.
    :param job: In a plain DAG, the properties, secrets and site settings that the action runs with.
    :param properties: In a plain DAG, more properties, which win over those of `job`. The values
        are Jinja templates.
    :param folder: In a plain DAG, the local folder that holds the action's scripts and `lib/`.
    :param kwargs: Airflow's own arguments, such as `pool` and `retries`.
    """

    action_type = SubWorkflow
    ui_color = "#e6e0f8"

    def __init__(
        self,
        *,
        task_id: str,
        app_path: str,
        propagate_configuration: bool = False,
        configuration: Mapping[str, str] | None = None,
        ok: str | None = None,
        error: str | None = None,
        retry: Retry | None = None,
        credentials: Sequence[str] | Mapping[str, Credential] = (),
        job: Job | None = None,
        properties: Mapping[str, str] | None = None,
        folder: Path | None = None,
        **kwargs: Unpack[ActionTaskArguments],
    ) -> None:
        super().__init__(
            task_id=task_id,
            app_path=app_path,
            propagate_configuration=propagate_configuration,
            configuration=configuration or {},
            ok=ok,
            error=error,
            retry=retry,
            credentials=credentials,
            job=job,
            properties=properties,
            folder=folder,
            **kwargs,
        )
