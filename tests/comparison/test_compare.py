"""`compare` finds each planted change in each format, and nothing in a shuffle."""

import bz2
import gzip
from datetime import date, datetime
from decimal import Decimal
from random import Random

import fastavro
import pyarrow as pa
import pytest
from pyarrow import orc, parquet

from tests.coordinator import support as coordinators
from tests.harness import apps
from tests.harness.command import call
from tests.servers.object_stores import azurite, s3

SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "name": pa.string(),
        "note": pa.string(),
        "price": pa.decimal128(24, 2),
        "score": pa.float64(),
        "day": pa.date32(),
        "seen": pa.timestamp("us"),
        "ok": pa.bool_(),
    }
)
AVRO_TYPES = [
    *("long", "string", "string"),
    {"type": "bytes", "logicalType": "decimal", "precision": 24, "scale": 2},
    "double",
    {"type": "int", "logicalType": "date"},
    {"type": "long", "logicalType": "timestamp-micros"},
    "boolean",
]
FORMATS = ["text", "text.gz", "text.bz2", "parquet", "orc", "avro"]


def some_rows(random, count=12):
    def maybe(value):
        return None if random.random() < 0.1 else value

    return [
        {
            "id": random.randrange(-3, 5),
            "name": "n" + random.choice(["a", "é", " b ", "x,y", '"q"', "007"]),
            "note": "",
            "price": maybe(Decimal(random.randrange(-200, 200)) / 100 + Decimal("0.00")),
            "score": maybe(random.choice([0.1, 1e21, -2.5, random.random()])),
            "day": maybe(date(2024, 3, random.randrange(1, 9))),
            "seen": maybe(
                datetime.fromisoformat("2024-03-01 10:20").replace(
                    microsecond=random.choice([0, 5000])
                )
            ),
            "ok": maybe(random.random() < 0.5),
        }
        for _ in range(count)
    ]


def as_hive_writes(value):
    if value is None:
        return r"\N"
    return str(value).lower() if isinstance(value, bool) else str(value).replace("e+", "E")


def write(folder, kind, rows, random):
    rows, folder = (
        random.sample(rows, len(rows)),
        apps.write(folder, {"_SUCCESS": "", ".x.crc": "x"}),
    )
    cuts = [0, *sorted(random.choices(range(len(rows)), k=random.randrange(3))), len(rows)]
    for number, (start, end) in enumerate(zip(cuts, cuts[1:], strict=False)):  # noqa: RUF007
        part, file = rows[start:end], folder / f"part-{number}.{kind}"
        if kind in ("parquet", "orc"):
            {"parquet": parquet, "orc": orc}[kind].write_table(
                pa.Table.from_pylist(part, SCHEMA), file
            )
        elif kind == "avro":
            fields = [
                {"name": n, "type": ["null", t]}
                for n, t in zip(SCHEMA.names, AVRO_TYPES, strict=True)
            ]
            records = [row | {"seen": row["seen"] and pa.scalar(row["seen"]).value} for row in part]
            with file.open("wb") as stream:
                fastavro.writer(stream, {"type": "record", "name": "r", "fields": fields}, records)
        else:
            text = "".join("\x01".join(map(as_hive_writes, row.values())) + "\n" for row in part)
            pack = {"text.gz": gzip.compress, "text.bz2": bz2.compress}.get(kind, bytes)
            file.write_bytes(pack(text.encode()))
    return folder


def compared(first, second, *options):
    done = call("compare", first, second, "--json", *options)
    [result] = done.json["comparisons"]
    assert done.status == (result["verdict"] != "same")
    return result


def with_first(rows, **changes):
    return [rows[0] | changes, *rows[1:]]


PLANTED = {
    "nothing": (lambda rows: rows, (0, 0), []),
    "a changed value": (lambda rows: with_first(rows, price=Decimal("9.01")), (1, 1), ["price"]),
    "a missing row": (lambda rows: rows[1:], (1, 0), []),
    "a doubled row": (lambda rows: [rows[0], *rows], (0, 1), []),
    "swapped columns": (
        lambda rows: [row | {"name": row["note"], "note": row["name"]} for row in rows],
        (12, 12),
        ["name", "note"],
    ),
    "NULL for an empty string": (lambda rows: with_first(rows, note=None), (1, 1), ["note"]),
}


@pytest.mark.parametrize("change", PLANTED)
@pytest.mark.parametrize("kind", FORMATS)
def test_a_planted_change_is_found_against_every_format(kind, change, tmp_path):
    plant, unmatched, columns = PLANTED[change]
    for other in ("text", *FORMATS[3:]):
        random = Random(f"{kind} {change} {other}")
        rows = some_rows(random)
        first = write(tmp_path / other / "first", other, rows, random)
        result = compared(first, write(tmp_path / other / "second", kind, plant(rows), random))
        assert (result["first"]["unmatched"], result["second"]["unmatched"]) == unmatched, result
        assert (result["verdict"] == "same") == (change == "nothing")
        is_unnamed = other == "text" and kind.startswith("text")
        wanted = [str(SCHEMA.names.index(name) + 1) if is_unnamed else name for name in columns]
        assert result["columns"] == wanted
        assert (result["first"]["checksum"] == result["second"]["checksum"]) == (
            change == "nothing"
        )


def texts(tmp_path, first, second):
    return [apps.write(tmp_path / n, {"part": t}) for n, t in (("a", first), ("b", second))]


@pytest.mark.parametrize(
    ("first", "second", "options", "verdict"),
    [
        ("1,a\n2,b\n", "\ufeff2,b\r\n1,a", ["--delimiter", ","], "same"),
        ("1,a\n", "1\ta\n", ["--delimiter", ",", "--delimiter", r"\t"], "same"),
        ('1,"a\nb"\n', '"1","a\nb"\n', ["--delimiter", ",", "--quote", '"'], "same"),
        ("x,y\n1,2\n", "y,x\n2,1\n", ["--delimiter", ",", "--header"], "different"),
        ("007\n", "7\n", [], "different"),
        ("a\n", "a \n", [], "different"),
        ("a\n", "a\n\n", [], "different"),
        ("ORCA\n", "ORCA\n", [], "same"),
        ("1,x\n2,y\n", "1,y\n2,x\n", ["--delimiter", ","], "different"),
        ("1,x\n", "1,y\n", ["--delimiter", ",", "--ignore", "2"], "same"),
        ("1,x\n", "1,x\n", ["--delimiter", ",", "--ignore", "3"], "unverified"),
        ("1,x\n", "1,x,more\n", ["--delimiter", ","], "different"),
        (
            "k,0.49999999\nj,2\n",
            "j,2\nk,0.50000001\n",
            ["--delimiter", ",", "--tolerance", "1e-6"],
            "same",
        ),
        ("k,0.49999999\n", "k,0.50000001\n", ["--delimiter", ","], "different"),
        ("k,0.5\n", "k,0.51\n", ["--delimiter", ",", "--tolerance", "1e-6"], "different"),
        ("k,0.5\n", "k,\\N\n", ["--delimiter", ",", "--tolerance", "1"], "different"),
        ("k,0.5\n", "k,Infinity\n", ["--delimiter", ",", "--tolerance", "1"], "different"),
        ("1000000001\n", "1000000002\n", ["--tolerance", "1e-6"], "different"),
        ("1,a\n2\n", "1,a\n2\n", ["--delimiter", ","], "unverified"),
        ("", "", [], "unverified"),
        (b"caf\xe9\n", b"caf\xe8\n", [], "unverified"),
        (b"caf\xe9\n", "café\n", ["--encoding", "latin-1", "--encoding", "utf-8"], "same"),
        (b"PAR1 and no more", b"PAR1 and no more", [], "unverified"),
    ],
)
def test_text(first, second, options, verdict, tmp_path):
    assert compared(*texts(tmp_path, first, second), *options)["verdict"] == verdict


@pytest.mark.parametrize("text", ["1.4", "01", "one", " 1"])
def test_text_is_not_rounded_to_the_other_sides_type(text, tmp_path):
    first, second = texts(tmp_path, "", f"{text}\n")
    parquet.write_table(pa.table({"n": [1]}), first / "part")
    assert compared(first, second)["verdict"] == "different"


def test_a_side_that_is_absent_cut_short_or_itself_is_unverified(tmp_path):
    whole = gzip.compress(b"row\n" * 5_000_000)
    first = apps.write(tmp_path / "a", {"part.gz": whole})
    for second in (
        tmp_path / "absent",
        first,
        apps.write(tmp_path / "b", {"part.gz": whole[:-20]}),
    ):
        assert compared(first, second)["verdict"] == "unverified"


def test_partition_folders_are_columns(tmp_path):
    first = apps.write(tmp_path / "a", {"day=1/p": "x\n", "day=2/p": "y\n", "_temporary/p": "z\n"})
    second = apps.write(tmp_path / "b", {"day=1/p": "y\n", "day=2/p": "x\n"})
    assert compared(first, second)["verdict"] == "different"
    assert compared(first, second, "--ignore", "day")["verdict"] == "same"


def test_each_period_of_two_environments_and_the_page(tmp_path):
    xml = coordinators.coordinator(
        end="2024-03-09T00:00Z",
        datasets=coordinators.dataset("out", uri=f"file://{tmp_path}/prod/${{DAY}}"),
        outputs=coordinators.event("out", "out", tag="data-out"),
    )
    coordinators.application(tmp_path / "dags/sales", xml, apps.workflow(apps.action("a")))
    rule = f"{tmp_path}/prod: {tmp_path}/trial"
    settings = f"environments:\n  prod: {{}}\n  trial:\n    rewrite:\n      {rule}\n"
    files = {
        "prod/01/p": "a\n",
        "trial/01/p": "a\n",
        "prod/02/p": "<b>Private\n",
        "trial/02/p": "b\n",
    }
    apps.write(tmp_path, files | {"prod/03/p": "c\n", "dags/airflow-oozie.yaml": settings})
    command = ["compare", tmp_path / "dags", "--environment", "trial", "--against", "prod"]
    command += ["--from", "2024-03-01T00:00Z", "--to", "2024-03-03T00:00Z"]
    page = tmp_path / "page.html"
    done = call(*command, "--report", page)
    assert (done.status, done.stdout.splitlines()[-1]) == (1, "1 same, 1 different, 1 unverified")
    assert "different: sales 2024-03-02T00:00Z out" in done.stdout
    assert ("Checksum" in page.read_text(), "Private" in page.read_text()) == (True, False)
    call(*command, "--report", page, "--show-rows")
    assert "&lt;b&gt;Private" in page.read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("server", "connection", "root"),
    [
        (azurite, "OOZIE_AZURE_ACCOUNT", "wasbs://lake@account.blob.core.windows.net"),
        (s3, "OOZIE_S3_LAKE", "s3a://lake"),
    ],
)
def test_every_format_is_read_through_a_connection(server, connection, root, tmp_path, monkeypatch):
    rows = some_rows(random := Random(1))
    for kind in FORMATS:
        write(tmp_path / "sent" / kind, kind, rows, random)
    with server("lake") as store:
        monkeypatch.setenv(f"AIRFLOW_CONN_{connection}", store.connection)
        assert call("fs", "put", f"{tmp_path}/sent/.", root).status == 0
        for kind in FORMATS:
            done = call("compare", tmp_path / "sent/parquet", f"{root}/{kind}")
            assert (done.status, "(12 and 12 rows)" in done.stdout) == (0, True), done.stdout
