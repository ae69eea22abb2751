"""An application's scripts and other files: the deployed copy if there is one, else storage's."""

import re
import shutil
from pathlib import Path
from typing import BinaryIO

from airflow_oozie.actions.base import ActionContext
from airflow_oozie.core.backend import Storage
from airflow_oozie.core.stop import StopSignal
from airflow_oozie.core.uri import Uri
from airflow_oozie.errors import SetupError

WITHHELD = b"#airflow-oozie: withheld. This file holds a secret, so it is read from storage.\n"
"""The text that `convert` leaves in place of a file that it must not copy."""
# Git LFS, git-annex and git-fat leave these in place of a file that was not fetched.
_POINTER = re.compile(
    rb"version https://(git-lfs|hawser)\.github\.com/spec/|/annex/objects/|#\$# git-fat "
    rb"|#airflow-oozie: withheld"
)


def is_pointer(file: Path) -> bool:
    with file.open("rb") as stream:
        return bool(_POINTER.match(stream.read(100)))


def read_application_file(context: ActionContext, path: str) -> bytes:
    """`path` is a URI, or relative to the application. Raises `FileNotFoundError`."""
    with _open(context, path) as stream:
        return stream.read()


def copy_application_file(context: ActionContext, path: str, target: Path) -> None:
    """Copies a file, or a folder with all that it holds. Raises `FileNotFoundError`."""
    context.stop.check()
    names = _folder_entries(context, path)
    if names is None:
        with _open(context, path) as source, target.open("wb") as copy:
            shutil.copyfileobj(source, copy)
        # YARN makes every file that it localises executable.
        target.chmod(0o700)
        return
    target.mkdir()
    for name in names:
        copy_application_file(context, f"{path}/{name}", target / name)


def upload(storage: Storage, source: Path, uri: str, stop: StopSignal) -> None:
    """Copies a file, or a folder with all that it holds."""
    stop.check()
    if source.is_dir():
        storage.mkdirs(uri)
        for entry in sorted(source.iterdir()):
            upload(storage, entry, f"{uri}/{entry.name}", stop)
    else:
        with source.open("rb") as stream, storage.create(uri) as copy:
            shutil.copyfileobj(stream, copy)


def library_files(context: ActionContext, folder: str, *, is_implied: bool = False) -> list[str]:
    """The paths of the files and folders directly in a library folder, which need not exist."""
    if local := context.local_copy(folder):
        inside = sorted(local.iterdir()) if local.is_dir() else None
        return [folder] if inside is None else [f"{folder}/{entry.name}" for entry in inside]
    try:
        entries = _storage(context).children(_locate(context, folder))
    except FileNotFoundError:
        return []
    except SetupError as error:
        if not is_implied:
            raise
        # Most applications have no lib/, and one whose files are all deployed needs no storage.
        context.log(f"{folder}/ is not deployed, and storage was not searched for it: {error}")
        return []
    return [entry.uri for entry in entries]


def _folder_entries(context: ActionContext, path: str) -> list[str] | None:
    if local := context.local_copy(path):
        if local.is_dir():
            return sorted(entry.name for entry in local.iterdir())
        if local.is_file():
            return None
    status = _storage(context).status(_locate(context, path))
    if status and status.is_folder:
        return [entry.name for entry in _storage(context).children(status.uri)]
    return None


def _open(context: ActionContext, path: str) -> BinaryIO:
    local = context.local_copy(path)
    note = ""
    if local and local.is_file():
        if not is_pointer(local):
            context.log(f"Reading {path} from {local}")
            return local.open("rb")
        note = f" ({local} is only a pointer to it, as Git LFS leaves)"
    uri = _locate(context, path)
    storage = _storage(context)
    status = storage.status(uri)
    if status is None or status.is_folder:
        raise FileNotFoundError(f"File does not exist: {uri}{note}")
    context.log(f"Reading {path} from storage, at {uri}{note}")
    return storage.open(uri)


def _locate(context: ActionContext, path: str) -> str:
    return str(Uri.parse(context.app_path).resolve(path))


def _storage(context: ActionContext) -> Storage:
    user = context.properties.get("user.name")
    return context.backend.storage(user=user, default_fs=context.app_path)
