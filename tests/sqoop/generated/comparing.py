"""Runs one generated case with both Sqoops, and says how their results compare."""

import io
import itertools
import json
import random
import re
import shutil
from collections import Counter

import fastavro

from airflow_oozie.actions.codes import NEEDS_SQOOP
from airflow_oozie.actions.sqoop import Sqoop
from airflow_oozie.errors import ActionError, SetupError
from airflow_oozie.sqoop import compression
from airflow_oozie.sqoop.java_names import java_identifier
from tests.sqoop.generated import commands
from tests.sqoop.generated.tables import ODD_TYPES, Table

AGREE, BOTH_FAIL, NOT_BUILT_IN = "the same", "both fail", "`check` says that it is not built in"
# Each of these is the first cell of a row in docs/reference/differences.md.
NULL_SPLIT = "The `--split-by` column is NULL, with no `--boundary-query`"
ONE_PART = "No key, or a key or bounds that are not whole numbers"
MERGED = "`--merge-key`"
APPENDED = "`--append`"
ODD_TYPE = "JSON, UUID, interval and array columns"
TIME_FRACTION = "A `TIME` has fractions of a second"
UPSERT = "`allowinsert` on PostgreSQL or SQLite"
EXPORTED_FRACTION = "Fractions of a second, exported to MariaDB"
FAILING_TYPE = "Exporting bytes, PostgreSQL's `BIT` or a `TIME`'s fraction"
MISNAMED_YEAR = "A `YEAR` whose name is no Java identifier, into Avro or Parquet"
FAILED_MERGE = "`--merge-key`, where the old files cannot be read back"
KEYLESS_BOUNDS = "`--boundary-query`, with no key and no `--split-by`"
LISTED = [NULL_SPLIT, ONE_PART, MERGED, APPENDED, ODD_TYPE, TIME_FRACTION, UPSERT]
LISTED += [EXPORTED_FRACTION, FAILING_TYPE, FAILED_MERGE, KEYLESS_BOUNDS, MISNAMED_YEAR]


def value_of(options, name, default=None):
    return options[options.index(name) + 1] if name in options else default


def without(options, *names):
    pairs = zip(["", *options], options, strict=False)
    return [word for before, word in pairs if not {before, word} & set(names)]


def files_in(folder, options):
    """Each file's records by its name, or None if there is no folder."""
    if not folder.is_dir():
        return None
    ending = value_of(options, "--lines-terminated-by", "\n").encode()
    return {file.name: _records(file, ending) for file in sorted(folder.iterdir())}


def _records(file, ending):
    data = file.read_bytes()
    if not data.startswith(b"Obj\x01"):
        text = b"".join(compression.read_chunks(io.BytesIO(data), file.name))
        return text.split(ending)[:-1] if text.endswith(ending) or not text else [text, b"unended"]
    reader = fastavro.reader(io.BytesIO(data))
    schema = json.loads(reader.metadata["avro.schema"])
    # Both ways of writing a record's full name mean the same.
    schema["name"] = ".".join(filter(None, [schema.pop("namespace", None), schema["name"]]))
    return [f"{reader.codec} {json.dumps(schema, sort_keys=True)}", *map(repr, reader)]


def all_records(files):
    counts = Counter(record for records in files.values() for record in records)
    return {record: 1 if '"fields"' in str(record) else count for record, count in counts.items()}


class Comparison:
    """`compare` gives the ways in which the two differed, and fails on any that is not listed."""

    def __init__(self, scene, sqoop, kind, seed):
        self._scene, self._sqoop, self._kind, self._seed = scene, sqoop, kind, seed
        self._chance = random.Random(f"{kind} {seed}")
        self._table = Table.drawn(self._chance, kind, seed)
        self._types = set(self._table.own.values())
        self._name = f"t{seed}"
        self._folder = scene.bench.root / self._name
        self.notes = [repr(self._table.own)]

    def compare(self):
        self._create(self._name, self._table.rows)
        return self._export() if self._chance.random() < 0.2 else self._import()

    def _create(self, name, rows):
        with self._scene.server.connect(self._scene.url.rpartition("/")[2]) as connection:
            self._table.create(connection, name, rows)

    def _words(self, tool, settings, options):
        return [tool, *settings, *self._scene.arguments(tool, *options)[1:]]

    def _theirs(self, tool, settings, options):
        # Sqoop's local tasks sometimes lose a password that is given as an option.
        url, server = self._scene.url, self._scene.server
        login = ["--connect", f"{url}?user={server.user}&password={server.password}"]
        succeeded = self._sqoop.succeeds([tool, *settings, *login, *options])
        self.notes += re.findall(r"(?m)^.*(?:Exception:|ERROR tool|error:).*", self._sqoop.log)[-3:]
        return succeeded

    def _ours(self, tool, settings, options):
        self.notes.append(repr([tool, *settings, *options]))
        try:
            self._scene.run(self._words(tool, settings, options))
        except ActionError as error:
            self.notes.append(f"Ours: {error}")
            return False
        return True

    def _import(self):
        settings, options = self._import_options()
        problems = Sqoop(arguments=self._words("import", settings, options)).problems()
        if NEEDS_SQOOP in dict(problems):
            return {NOT_BUILT_IN}
        try:
            self._write_earlier_import(options)
            succeeded = self._ours("import", settings, [*options, *self._target("ours")])
        except SetupError as error:
            assert re.search("binary column|such bounds", str(error))
            return {"found at the start of the run not to be built in"}
        has_succeeded = self._theirs("import", settings, [*options, *self._target("theirs")])
        if "Merge MapReduce job failed" in self._sqoop.log:
            return {FAILED_MERGE}
        if not succeeded and not has_succeeded:
            return {BOTH_FAIL}
        if not succeeded and "needs --split-by, or a primary key" in "".join(self.notes):
            return {KEYLESS_BOUNDS}
        assert succeeded, "only ours failed"
        ours = self._files("ours", options)
        theirs = self._files("theirs", options) if has_succeeded else False
        return {AGREE} if ours == theirs else self._explain(settings, options, ours, theirs)

    def _import_options(self):
        return commands.import_options(self._chance, self._table, self._name)

    def _files(self, side, options):
        return files_in(self._folder / side, options)

    def _target(self, side):
        return ["--target-dir", f"/{self._name}/{side}"]

    def _write_earlier_import(self, options):
        is_expected = {"--append", "--incremental", "--delete-target-dir"} & set(options)
        if self._chance.random() >= (0.7 if is_expected else 0.05):
            return
        if "--merge-key" in options and "--append" not in options:
            earlier = without(options, "--last-value", "--check-column", "--incremental")
            if self._ours("import", [], [*without(earlier, "--merge-key"), *self._target("ours")]):
                self._scene.query(f"UPDATE {self._name} SET n = 77")
        else:
            self._scene.bench.store(f"{self._name}/ours/part-m-00003", "earlier\n")
        for side in ("theirs", "again") if (self._folder / "ours").exists() else ():
            shutil.copytree(self._folder / "ours", self._folder / side)

    def _explain(self, settings, options, ours, theirs):
        """Takes away each listed difference that applies, and then nothing may be left."""
        found = set()
        if cause := self._why_only_sqoop_failed():
            return {cause}
        if reason := self._why_parts_differ(options):
            # With one mapper Sqoop needs no key, and loses no row.
            alone = [*without(options, "-m"), "-m", "1", *self._target("again")]
            has_succeeded = self._theirs("import", settings, alone)
            if cause := self._why_only_sqoop_failed():
                return {reason, cause}
            assert has_succeeded, "only Sqoop failed"
            assert reason != NULL_SPLIT or ours.keys() - {"_SUCCESS"} == theirs.keys() - {
                "_SUCCESS"
            }
            theirs = self._files("again", options)
            found.add(reason)
        assert theirs, "only Sqoop failed, or it wrote no folder"
        is_appended = "--append" in options or value_of(options, "--incremental") == "append"
        if is_appended and "_SUCCESS" in ours and "_SUCCESS" not in theirs:
            ours = {name: records for name, records in ours.items() if name != "_SUCCESS"}
            found.add(APPENDED)
        is_typed = {"--as-avrodatafile", "--as-parquetfile"} & set(options)
        if is_typed and ours != theirs and self._has_misnamed_year():
            return {*found, MISNAMED_YEAR}
        if "TIME(3)" in self._types and "10:00:00.25" in repr(ours):
            ours, theirs = _without_time_fractions(ours), _without_time_fractions(theirs)
            found.add(TIME_FRACTION)
        if "--merge-key" in options and not is_appended and ours != theirs:
            assert reason or ours.keys() == theirs.keys(), _contrast(ours, theirs)
            found.add(MERGED)
        if found & {NULL_SPLIT, ONE_PART, MERGED}:
            ours, theirs = all_records(ours), all_records(theirs)
            if " OR id = 1" in value_of(options, "--query", ""):
                # Both Sqoops repeat that row in each part, and these runs differ in their parts.
                ours, theirs = dict.fromkeys(ours), dict.fromkeys(theirs)
        assert ours == theirs, _contrast(ours, theirs)
        return found

    def _why_only_sqoop_failed(self):
        log = self._sqoop.log
        if self._types & ODD_TYPES and re.search("No Java type|Hive does not support", log):
            return ODD_TYPE
        if self._has_misnamed_year() and "Not in union" in log:
            return MISNAMED_YEAR
        return FAILED_MERGE if "Merge MapReduce job failed" in log else None

    def _has_misnamed_year(self):
        years = (name for name, declared in self._table.own.items() if declared == "YEAR")
        return any(java_identifier(name) != name for name in years)

    def _why_parts_differ(self, options):
        has_key = self._table.has_key and "--table" in options
        key = value_of(options, "--split-by", "id" if has_key else None)
        bounds = value_of(options, "--boundary-query", "")
        if "1.5" in bounds or (value_of(options, "-m") != "1" and key in (None, "changed")):
            return ONE_PART
        is_split = value_of(options, "-m") != "1" and not bounds
        return NULL_SPLIT if is_split and key == "n" else None

    def _export(self):
        written, options = commands.export_options(self._chance, self._table)
        assert self._ours("import", [], ["--table", self._name, *written, *self._target("files")])
        earlier = [[row[0], 77, *row[2:]] for row in self._table.rows[::2]]
        results = {}
        for side, run in (("ours", self._ours), ("theirs", self._theirs)):
            self._create(
                name := f"{self._name}_{side}", earlier if "--update-key" in options else []
            )
            source = ["--table", name, "--export-dir", f"/{self._name}/files"]
            succeeded = run("export", [], [*source, *options])
            results[side] = succeeded and sorted(map(repr, self._scene.rows(name)))
        ours, theirs = results.values()
        if ours == theirs:
            return {BOTH_FAIL if ours is False else AGREE}
        assert ours is not False, "only ours failed"
        causes = (
            r"java\.sql\.Time\.valueOf|is of type bit but|BlobRef|Byte\.parse|Short\.parseShort"
        )
        if theirs is False and re.search(causes, self._sqoop.log):
            return {FAILING_TYPE}
        if self._kind == "postgres" and theirs is False and self._types & ODD_TYPES:
            return {ODD_TYPE}
        if self._kind == "postgres" and theirs is False and "allowinsert" in options:
            return {UPSERT}
        if self._kind == "mariadb" and theirs and _in_seconds(ours) == _in_seconds(theirs):
            return {EXPORTED_FRACTION}
        assert ours == theirs, _contrast(ours, theirs)
        return {AGREE}


def _in_seconds(rows):
    return [
        re.sub(r"(datetime\((?:\d+, ){4}\d+)(?:, 0|(, [1-9]\d*)), \d+\)", r"\1\2)", row)
        for row in rows
    ]


def _without_time_fractions(files):
    def whole(record):
        return (
            re.sub(rb"(10\W+00\W+00)\.25", rb"\1", record) if isinstance(record, bytes) else record
        )

    return {name: list(map(whole, records)) for name, records in files.items()}


def _contrast(ours, theirs):
    """The text around the first place where two results differ."""
    ours, theirs = (
        repr(sorted(r.items(), key=repr) if isinstance(r, dict) else r) for r in (ours, theirs)
    )
    alike = itertools.takewhile(lambda pair: pair[0] == pair[1], zip(ours, theirs, strict=False))
    start = max(len(list(alike)) - 70, 0)
    return f"ours:   {ours[start:][:170]}\n  Sqoop's: {theirs[start:][:170]}"
