"""Generated imports into Hive. Each Sqoop's `hive` only keeps the script and the files."""

import re
import shutil
from unittest import mock

from airflow_oozie.actions.sqoop import Sqoop
from airflow_oozie.core.uri import Uri
from tests.actions.support import executable
from tests.sqoop.generated.comparing import Comparison, files_in, without

_LOADED = re.compile(r"INPATH '(.*?)'")


class HiveComparison(Comparison):
    def compare(self):
        self._create(self._name, self._table.rows)
        with mock.patch.object(Sqoop, "_hive", lambda *_: self._keep):
            return self._import()

    def _keep(self, script):
        loaded = self._scene.bench.root / Uri.parse(_LOADED.search(script)[1]).path.lstrip("/")
        shutil.copytree(loaded, self._folder / "ours")
        (self._folder / "ours/script").write_text(script)

    def _import_options(self):
        settings, options = super()._import_options()
        options = without(options, "--incremental", "--check-column", "--last-value", "--merge-key")
        options = [word for word in options if word not in ("--as-avrodatafile", "--append")]
        column = self._chance.choice(["id", *self._table.own])
        more = [
            ["--hive-database", "shop"],
            ["--hive-overwrite"],
            ["--create-hive-table"],
            ["--hive-partition-key", "day", "--hive-partition-value", "2024-01-05"],
            ["--map-column-hive", f"{column}={self._chance.choice(['STRING', 'DECIMAL(9%2C3)'])}"],
            ["--external-table-dir", "/warehouse/orders"],
        ]
        chosen = [word for option in more if self._chance.random() < 0.3 for word in option]
        if "--query" in options or self._chance.random() < 0.5:
            chosen += ["--hive-table", "orders"]
        return settings, [*options, "--hive-import", *chosen]

    def _write_earlier_import(self, options):
        """Hive takes the files away, so an import finds none of an earlier one."""

    def _target(self, side):
        if side == "ours":
            return ["--target-dir", f"/{self._name}/staged"]
        home = self._folder / f"hive-{side}"
        executable(home / "bin/hive", f'cp "$2" {self._folder / side}/script')
        return [*super()._target(side), "--hive-home", home]

    def _files(self, side, options):
        files = files_in(self._folder / side, options)
        if files is None:
            return None
        # Hive loads no hidden file.
        parts = {name: records for name, records in files.items() if name != "_SUCCESS"}
        return parts | {"script": [_meaning((self._folder / side / "script").read_text())]}


def _meaning(script):
    """The script's words, less its quoting, its comment and the folder that it loads."""
    script = _LOADED.sub("INPATH", re.sub(r"COMMENT '.*?' ", "", script))
    script = re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), script)
    return " ".join(re.findall(r"'.*?'|[^\s`(),;=']+", script, re.DOTALL))
