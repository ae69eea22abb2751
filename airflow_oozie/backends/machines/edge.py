"""A machine that is reached through SSH. It needs Linux, Bash and tar."""

import io
import os
import re
import shlex
import tarfile
import time
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

from airflow_oozie.backends.machines.guard import FOLDER_VARIABLE, SCRIPT_SECONDS, STOP_LAUNCH
from airflow_oozie.backends.machines.processes import Lines
from airflow_oozie.backends.machines.ssh_link import SshLink, connect
from airflow_oozie.backends.machines.worker import Command, exports
from airflow_oozie.core.backend import ENDING_SIGNALS, LOST, Exit, Log, ProgramError
from airflow_oozie.core.stop import StopSignal
from airflow_oozie.errors import SetupError
from airflow_oozie.services.connections import Connection

if TYPE_CHECKING:
    from paramiko import Channel

_OUTPUT_MARK = "oozie-output-follows\n"


@dataclass(frozen=True)
class Edge:
    connection_id: str
    user: str | None = None
    """Replaces the connection's login."""
    parent: str = "/tmp"
    patience: int = 60
    """The seconds of silence after which each side takes the other for gone."""

    @classmethod
    def of(cls, connection: Connection, user: str | None = None) -> "Edge":
        extras = connection.extra_dejson
        parent = str(extras.get("work_dir", cls.parent))
        patience = str(extras.get("link_timeout", cls.patience))
        if not (parent.startswith("/") and patience.isdecimal() and int(patience) > 0):
            raise SetupError(
                f"On the connection `{connection.conn_id}`, `work_dir` must be a full path, and "
                "`link_timeout` a number of seconds."
            )
        return cls(connection.conn_id, user, parent.rstrip("/"), int(patience))

    @property
    def name(self) -> str:
        return f"The SSH host of `{self.connection_id}`"

    def find(self, program: str, path: str | None) -> str | None:
        setting = exports({"PATH": path} if path else {})
        status, found = self.script(f"{setting}type -P -- {shlex.quote(program)}")
        return None if status else found

    def script(self, text: str) -> tuple[int, str]:
        try:
            with connect(self.connection_id, self.user, self.patience) as link:
                # The mark sets our output apart from whatever the account's start-up files print.
                line = f'script=$(cat); echo {_OUTPUT_MARK.strip()}; eval "$script"'
                channel = link.start(line, merged=True)
                channel.sendall(os.fsencode(text))
                channel.settimeout(SCRIPT_SECONDS)
                status, output = _finish(channel)
        except ConnectionError as error:
            raise SetupError(f"{self.name} stopped answering: {error}") from error
        if _OUTPUT_MARK not in output:
            raise SetupError(f"{self.name} cannot run Bash: {output.strip()}")
        return status, output.partition(_OUTPUT_MARK)[2].strip()

    def path_of(self, folder: Path, tag: str) -> str:
        return f"{self._home(folder, tag)}/work"

    def _home(self, folder: Path, tag: str) -> str:
        return f"{self.parent}/{tag}.{folder.name}"

    def run(self, command: Command, *, log: Log, stop: StopSignal) -> Exit:
        stop.check()
        home = self._home(command.folder, command.tag)
        end_mark = f"oozie-ended-{uuid.uuid4().hex}:"
        scripts = self._scripts(command, home, end_mark)
        try:
            with connect(self.connection_id, self.user, self.patience) as link:
                self._send(link, home, command.folder, scripts)
                channel = link.start(f"bash {shlex.quote(home)}/supervise.sh")
                finished = self._follow(link, channel, end_mark, command, log, stop)
                if command.results and not stop.is_set:
                    _fetch(link, f"{home}/work", command)
                channel.shutdown_write()
                channel.status_event.wait(self.patience)
        except ConnectionError as error:
            message = f"{self.name} was lost while the action ran: {error}"
            raise SetupError(message, LOST) from error
        stop.check()
        return finished

    def end_processes(self, tag: str) -> None:
        # With its cleanup gone, an old supervisor cannot mistake the next try's jobs for its own.
        status, output = self.script(
            f"{STOP_LAUNCH}"
            f"for folder in {shlex.quote(f'{self.parent}/{tag}')}.*; do\n"
            '  rm -f "$folder/cleanup.sh"\n'
            '  signal_launch KILL "$folder"\n'
            '  rm -rf "$folder" || [[ ! -e $folder/launch.sh ]] || exit\n'
            "done"
        )
        if status:
            raise SetupError(f"{self.name} could not clear away an earlier try: {output}")

    def _scripts(self, command: Command, home: str, end_mark: str) -> dict[str, str]:
        """Arguments and variables travel in private files, so no shell splits or shows them."""
        variables = {
            "folder": home,
            "end_mark": end_mark,
            "patience": str(self.patience),
            "leaves_daemons": "yes" if command.leaves_daemons else "",
        }
        settings = "".join(f"{name}={shlex.quote(value)}\n" for name, value in variables.items())
        environment = {**command.environment, FOLDER_VARIABLE: home}
        # Bash cannot export a name with a dot in it, but `env` can.
        odd = {k: v for k, v in environment.items() if not re.fullmatch(r"(?a)(?!\d)\w+", k)}
        passed = shlex.join(["env", "--", *(f"{k}={v}" for k, v in odd.items())]) if odd else ""
        launch = (
            f"cd work || exit\n{exports({k: v for k, v in environment.items() if k not in odd})}"
            f'set -- {shlex.join(command.argv)}\n{command.prelude}\nexec {passed} "$@"\n'
        )
        if "\0" in launch:
            raise ProgramError(f'Cannot run program "{command.argv[0]}": embedded null byte')
        supervisor = Path(__file__).with_name("supervise.sh").read_text()
        return {
            "launch.sh": launch,
            "cleanup.sh": command.cleanup,
            "supervise.sh": STOP_LAUNCH + settings + supervisor,
        }

    def _send(self, link: SshLink, home: str, folder: Path, scripts: dict[str, str]) -> None:
        there = shlex.quote(home)
        unpack = f"tar -xmof - -C {there} || {{ rm -rf {there}; false; }}"
        channel = link.start(f"mkdir -m 700 {there} && {{ {unpack}; }}", merged=True)
        stream = cast(IO[bytes], channel.makefile("wb"))
        try:
            with tarfile.open(fileobj=stream, mode="w|", format=tarfile.GNU_FORMAT) as archive:
                archive.add(folder, "work")
                for name, text in scripts.items():
                    content = os.fsencode(text)
                    entry = tarfile.TarInfo(name)
                    entry.size, entry.mode = len(content), 0o600
                    archive.addfile(entry, io.BytesIO(content))
            stream.flush()
        except OSError:
            # If the other side gave up first, its own words say why.
            if not channel.closed:
                raise
        status, output = _finish(channel)
        if status:
            raise SetupError(f"{self.name} could not take the action's files: {output.strip()}")

    def _follow(
        self,
        link: SshLink,
        channel: "Channel",
        end_mark: str,
        command: Command,
        log: Log,
        stop: StopSignal,
    ) -> Exit:
        output = _Stream(end_mark, log, command.capture_bytes)
        errors = _Stream(end_mark, log, 0)
        heard = beat = time.monotonic()
        deadline = None
        while output.status is None or errors.status is None:
            now = time.monotonic()
            if stop.is_set and deadline is None:
                channel.shutdown_write()
                deadline = now + SCRIPT_SECONDS
            elif deadline is None and now - beat > self.patience / 6 and not channel.closed:
                channel.sendall(b"\n")
                beat = now
            if deadline and now > deadline:
                raise ConnectionError("it did not confirm that the action had stopped")
            has_ended = channel.closed or channel.eof_received
            if channel.recv_ready() or channel.recv_stderr_ready():
                output.take(channel.recv(65536) if channel.recv_ready() else b"")
                errors.take(channel.recv_stderr(65536) if channel.recv_stderr_ready() else b"")
                heard = now
            elif has_ended:
                raise ConnectionError("the link closed")
            elif now - heard > self.patience / 2:
                if not link.answers():
                    raise ConnectionError("it stopped answering")
                heard = time.monotonic()
            else:
                time.sleep(0.05)
        # Bash gives 128 and the signal's number for a program that was killed.
        is_killed = output.status - 128 in ENDING_SIGNALS
        return Exit(128 - output.status if is_killed else output.status, output.kept)


class _Stream:
    """One of a program's outputs, up to the mark that gives its exit status."""

    def __init__(self, end_mark: str, log: Log, keep: int) -> None:
        self.status: int | None = None
        self.kept = b""
        self._keep = keep
        self._mark = end_mark.encode()
        self._lines = Lines(log)
        self._pending = b""

    def take(self, chunk: bytes) -> None:
        if self.status is not None:
            return
        self._pending += chunk
        if found := re.search(self._mark + rb"(\d+)\n", self._pending):
            self._pass_on(found.start())
            self._lines.take(b"")
            self.status = int(found[1])
        else:
            # An unfinished line may end with the first part of the mark.
            whole = self._pending.rfind(b"\n") + 1
            self._pass_on(max(whole, len(self._pending) - 2 * len(self._mark)))

    def _pass_on(self, size: int) -> None:
        chunk, self._pending = self._pending[:size], self._pending[size:]
        self.kept += chunk[: self._keep - len(self.kept)]
        if chunk:
            self._lines.take(chunk)


def _finish(channel: "Channel") -> tuple[int, str]:
    channel.shutdown_write()
    output = channel.makefile("rb").read()
    if (status := channel.recv_exit_status()) < 0:
        raise ConnectionError("the link closed")
    return status, output.decode(errors="replace")


def _fetch(link: SshLink, there: str, command: Command) -> None:
    names = shlex.join(f"./{name}" for name in command.results)
    present = f'for name in {names}; do [[ -e $name ]] && set -- "$@" "$name"; done'
    pack = 'tar -chf - -T /dev/null "$@"'
    channel = link.start(
        f"cd {shlex.quote(there)} || exit; {present}; echo; echo {_OUTPUT_MARK.strip()}; {pack}"
    )
    stream = cast(IO[bytes], channel.makefile("rb"))
    while stream.readline() not in (_OUTPUT_MARK.encode(), b""):
        pass
    try:
        with tarfile.open(fileobj=stream, mode="r|") as archive:
            archive.extractall(command.folder, filter="data")
    except tarfile.TarError as error:
        raise ConnectionError(f"its result files did not arrive ({error})") from error
    if _finish(channel)[0]:
        raise OSError("The program's result files could not be read")
