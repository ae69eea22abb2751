"""Starts and stops Airflow's four services, listening on loopback only."""

import base64
import json
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self

import httpx
import psutil

from airflow_oozie.errors import SetupError
from airflow_oozie.standalone import home as homes
from airflow_oozie.standalone.api import Api

SERVICES = {
    "api-server": ["--host", "127.0.0.1", "--workers", "1"],
    "scheduler": ["--skip-serve-logs"],
    "dag-processor": [],
    "triggerer": ["--skip-serve-logs"],
}
BUNDLES = [
    {
        "name": "dags-folder",
        "classpath": "airflow.dag_processing.bundles.local.LocalDagBundle",
        "kwargs": {},
    },
    {"name": "oozie", "classpath": "airflow_oozie.loader.bundle.OozieBundle", "kwargs": {}},
]
_LOCK_SECONDS = 60
_START_SECONDS = 240
_STOP_SECONDS = 15


def free_port(preferred: int = 0) -> int:
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", preferred))
        except OSError:
            probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Servers:
    """`settings` are more environment variables. Each service logs to a file in `home`."""

    def __init__(
        self,
        *,
        home: Path,
        dags: Path,
        sandbox: Path,
        port: int,
        settings: Mapping[str, str] | None = None,
    ) -> None:
        self.home = home
        self.dags = dags
        self.sandbox = sandbox
        self.python = sys.executable
        self.url = f"http://127.0.0.1:{port}"
        self.password = secrets.token_urlsafe(12)
        self.api = Api(self.url, "admin", self.password)
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.environment = homes.environment(home, sandbox, BUNDLES) | {
            "AIRFLOW__API__BASE_URL": self.url,
            "AIRFLOW__API__PORT": str(port),
            "AIRFLOW__API__SECRET_KEY": secrets.token_hex(32),
            "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_hex(32),
            "AIRFLOW__CORE__DAGS_FOLDER": str(dags),
            "AIRFLOW__CORE__FERNET_KEY": base64.urlsafe_b64encode(secrets.token_bytes()).decode(),
            "AIRFLOW__CORE__PARALLELISM": "4",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": "admin:admin",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(home / "passwords.json"),
            "AIRFLOW__DAG_PROCESSOR__REFRESH_INTERVAL": "10",
            # On a busy machine the default of five seconds would lose tasks as they start.
            "AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT": "120",
            **(settings or {}),
        }

    def __enter__(self) -> Self:
        homes.prepare(self.home)
        self.home.chmod(0o700)
        self.sandbox.mkdir(parents=True, exist_ok=True)
        users = self.environment["AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS"].split(",")
        passwords = {user.partition(":")[0]: self.password for user in users}
        (self.home / "passwords.json").write_text(json.dumps(passwords))
        try:
            self.start(*SERVICES)
        except BaseException:
            self.stop(*SERVICES)
            raise
        return self

    def __exit__(self, *error: object) -> None:
        self.stop(*SERVICES)

    def start(self, *services: str) -> None:
        for service in services:
            with (self.home / f"{service}.log").open("ab") as log:
                self.processes[service] = subprocess.Popen(
                    [self.python, "-m", "airflow", service, *SERVICES[service]],
                    env=self._environment_of(service),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
        deadline = time.monotonic() + _START_SECONDS
        while not self._is_healthy():
            self.check()
            if time.monotonic() > deadline:
                raise SetupError(f"Airflow did not start. Its logs are in {self.home}.")
            time.sleep(0.5)

    def check(self) -> None:
        for service, process in self.processes.items():
            if process.poll() is not None:
                tail = (self.home / f"{service}.log").read_text(errors="replace")[-2000:]
                raise SetupError(f"Airflow's {service} has stopped:\n{tail}")

    def stop(self, *services: str) -> None:
        """Stops the services and whatever they started, such as a task's engine."""
        roots = [self.processes.pop(name) for name in services if name in self.processes]
        family: list[psutil.Process] = []
        for root in roots:
            with suppress(psutil.NoSuchProcess):
                process = psutil.Process(root.pid)
                family += [process, *process.children(recursive=True)]
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        for process in psutil.wait_procs(family, _STOP_SECONDS)[1]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        for root in roots:
            root.wait()

    def _environment_of(self, service: str) -> dict[str, str]:
        """The API server can deadlock on SQLite until one of its own writes times out.

        The others must outwait that, since a scheduler that times out exits.
        """
        if service == "api-server":
            return self.environment
        patient = f"sqlite:///{self.home}/airflow.db?timeout={_LOCK_SECONDS}"
        return {"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": patient, **self.environment}

    def _is_healthy(self) -> bool:
        try:
            health = httpx.get(f"{self.url}/api/v2/monitor/health", trust_env=False).json()
        except (httpx.HTTPError, ValueError):
            return False
        started = (name.replace("-", "_") for name in self.processes if name != "api-server")
        return all(health[name]["status"] == "healthy" for name in started)
