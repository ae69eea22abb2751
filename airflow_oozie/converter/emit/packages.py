"""Says by what name converted DAG files import their shared modules.

Airflow puts only the top of a dags folder on `sys.path`. A file that knows its place below that
folder imports by the whole name. Any other file has to put its own folder on the path.
"""

import importlib.metadata
import keyword
import sys
from pathlib import Path

from airflow_oozie.converter.emit.record import MODULES_FOLDER, Record


def shared_package(output: Path, dags_folder: Path) -> str:
    """Gives a name such as `sales.oozie_shared`. Raises `ValueError` if there can be none."""
    if not output.is_relative_to(dags_folder):
        raise ValueError(f"{output} is not inside the dags folder {dags_folder}")
    folders = output.relative_to(dags_folder).parts
    for name in folders:
        if not name.isidentifier() or keyword.iskeyword(name):
            raise ValueError(f"Python cannot import from a folder named `{name}`")
    installed = {*sys.stdlib_module_names, *importlib.metadata.packages_distributions()}
    if folders and folders[0] in installed:
        raise ValueError(f"Python would import its own `{folders[0]}`, and not that folder")
    return ".".join([*folders, MODULES_FOLDER])


def import_root(dag_file: Path) -> tuple[Path, str]:
    """Gives the folder that Airflow would put on `sys.path`, and the first name imported there."""
    package = Record.read(dag_file.parent).package
    names = (package or MODULES_FOLDER).split(".")
    root = dag_file.absolute()
    for _ in names:
        root = root.parent
    return root, names[0]
