"""Reading commands and JDBC URLs, and what is said about them at load."""

import pytest

from airflow_oozie.actions.sqoop import Sqoop
from airflow_oozie.backends.cluster import Cluster
from airflow_oozie.errors import ActionError, SetupError
from airflow_oozie.services.connections import from_environment
from airflow_oozie.sqoop.command import parse
from airflow_oozie.sqoop.errors import SqoopError, Unsupported
from airflow_oozie.sqoop.jdbc import parse_url
from tests.actions.support import NAME_NODE, RealDatabases
from tests.harness import apps
from tests.harness.command import diagnostics
from tests.sqoop.support import on

SHELL = {"oozie.action.sqoop.shellsplitter": "true"}


@pytest.mark.parametrize(
    ("command", "configuration", "words"),
    [
        ('sqoop  eval -e "a b"\t c', {}, ["eval", "-e", '"a', 'b"\t', "c"]),
        ("import\n    --table t\n  -m 1", {}, ["import", "--table", "t", "-m", "1"]),
        ("sqoop --options-file f", {}, ["sqoop", "--options-file", "f"]),
        (
            r"""eval -e "a b" '\t' "\t" '' x\ y""",
            SHELL,
            ["eval", "-e", "a b", r"\t", "t", "", "x y"],
        ),
    ],
)
def test_a_command_is_split_as_oozie_split_it(command, configuration, words):
    assert Sqoop(command=command, configuration=configuration).words() == words


def test_an_open_quote_has_oozies_code():
    with pytest.raises(ActionError, match="SQOOP002"):
        Sqoop(command='eval -e "a', configuration=SHELL).words()


def test_option_spellings():
    words = ["import", "-D", "a=b", "-table=t", "--m", "2", "-m3", "-e", 'select "b"', "--where"]
    command = parse([*words, '"x = 1"', "--last-value", "-1", "--", "--schema", "s"], {})
    assert command.settings == {"a": "b"}
    assert command.options == {
        "table": "t",
        "num-mappers": "2",
        "query": 'select "b"',
        "where": "x = 1",
        "last-value": "-1",
        "schema": "s",
    }


def test_a_stray_word_is_refused_without_being_shown():
    with pytest.raises(SqoopError, match="after --password") as caught:
        parse(["eval", "--password", "two", "halves"], {})
    assert "halves" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("jdbc:mysql://db.test/shop?useSSL=false", ("mysql", "db.test", None, "shop", "disable")),
        ("jdbc:mariadb://[::1]:3307/a?sslMode=VERIFY_CA", ("mysql", "::1", 3307, "a", "verify-ca")),
        (
            "jdbc:postgresql://db.test:5433/a?ssl=true",
            ("postgres", "db.test", 5433, "a", "verify-full"),
        ),
        ("jdbc:postgresql:a", ("postgres", "localhost", None, "a", None)),
        ("jdbc:oracle:thin:@db.test:1522:orcl", ("oracle", "db.test", 1522, "orcl", None)),
        ("jdbc:oracle:thin:u/p@//db.test/svc", ("oracle", "db.test", None, "svc", None)),
        (
            "jdbc:oracle:thin:@(DESCRIPTION=(ADDRESS=(HOST=db.test)(PORT=1))(CONNECT_DATA=(SID=s)))",
            ("oracle", "db.test", 1, "s", None),
        ),
    ],
)
def test_urls(text, fields):
    url = parse_url(text)
    assert (url.kind, url.host, url.port, url.database, url.tls) == fields


@pytest.mark.parametrize(
    "text",
    [
        "jdbc:db2://db.test/a",
        "jdbc:mysql://one.test,two.test/a",
        "jdbc:mysql://db.test/a?characterEncoding=latin1",
        "jdbc:mysql://db.test/a?serverTimezone=Asia/Tokyo",
        "jdbc:mysql://db.test/a?trustCertificateKeyStoreUrl=file:a",
        "jdbc:sqlserver://db.test;integratedSecurity=true",
    ],
)
def test_what_would_change_values_or_security_is_refused(text):
    with pytest.raises(Unsupported):
        parse_url(text)


@pytest.mark.parametrize(
    ("command", "codes"),
    [
        ("export --connect ${url} --table ${concat(a, ' b')} --export-dir ${in} -m ${n}", []),
        ("import --connect jdbc:mysql://${host}:${port}/${db}?user=${u} ${more} x --table t", []),
        ("${whole}", []),
        ("--options-file common.txt --table t", []),
        ("job --exec nightly", ["needs-real-sqoop"]),
        ("import --connect ${url} --table t --as-sequencefile", ["needs-real-sqoop"]),
        ("import --connect ${url} --table t --direct", ["needs-real-sqoop"]),
        ("import --connect ${url} --table t --as-parquetfile --hive-import", ["needs-real-sqoop"]),
        (
            "import --connect ${url} --incremental lastmodified --merge-key id --hive-import",
            ["needs-real-sqoop"],
        ),
        ("export --connect ${url} --direct -- --default-character-set sjis", ["needs-real-sqoop"]),
        ("export --connect ${url} --direct -- --default-character-set ${set}", []),
        ("export --connect ${url} --table t -- --batch", ["needs-real-sqoop"]),
        (
            "eval --connect jdbc:mysql://${host}/a?useOldAliasMetadataBehavior=true",
            ["needs-real-sqoop"],
        ),
        ("export --connect jdbc:mysql://db.test/a --table t", ["action-will-fail"]),
    ],
)
def test_problems_seen_at_load(command, codes):
    assert [code.name for code, _ in Sqoop(command=command).problems()] == codes


def test_a_real_sqoop_lifts_the_refusal(tmp_path, monkeypatch):
    body = (
        '<sqoop xmlns="uri:oozie:sqoop-action:1.0"><resource-manager>rm:8032</resource-manager>'
        "<name-node>${nameNode}</name-node><command>job --exec nightly</command></sqoop>"
    )
    folder = apps.application(tmp_path / "app", apps.workflow(apps.action("a", body)))
    assert [found["code"] for found in diagnostics(folder)] == ["uses-cluster-sqoop"]
    monkeypatch.setenv("AIRFLOW__OOZIE__SQOOP", "never")
    assert [found["code"] for found in diagnostics(folder)] == ["needs-real-sqoop"]
    monkeypatch.setenv("AIRFLOW__OOZIE__SQOOP", "fallback")
    assert diagnostics(folder) == []


def test_a_run_may_change_the_data_but_not_where_the_password_goes():
    def guarded(host="a", folder="/in"):
        return Sqoop(
            command=f"export --connect jdbc:mysql://{host}/d --export-dir {folder}"
        ).guarded()

    assert guarded() == guarded(folder="/other")
    assert guarded() != guarded(host="b")
    assert guarded() != guarded(folder="/in --options-file x")


def test_a_cluster_without_a_way_in_names_the_connection(bench):
    action = Sqoop(command="eval --connect jdbc:mysql://127.0.0.1:1/shop -e x")
    with pytest.raises(SetupError, match="`oozie_db_127_0_0_1__shop`"):
        bench.run(action, backend=Cluster(lambda connection_id: None))


@on("mariadb", "postgres")
def test_options_files_and_password_files(scene):
    bench, server = scene.bench, scene.server
    bench.store("user/tester/pw", f"{server.password}\n")
    options = f"# login\neval\n--connect\n'{scene.url}'\n\n--username\n{server.user}\n"
    bench.deploy("conf/o.txt", options + "--query\nCREATE TABLE \\\n  made (id INT)\n")
    command = "--options-file o --password-file pw"
    action = Sqoop(name_node=NAME_NODE, command=command, files=["conf/o.txt#o"])
    bench.run(action, backend=RealDatabases(bench.root))
    assert scene.rows("made") == []
    assert bench.hidden == [server.password]


@on("mariadb", "postgres")
def test_a_connection_outranks_the_url_and_its_credentials(scene, monkeypatch):
    name = scene.url.rpartition("/")[2]
    action = Sqoop(
        arguments=[
            *("eval", "--connect", "jdbc:sqlserver://db.test;database=shop;user=u;password=wrong"),
            *("--query", "CREATE TABLE made (id INT)"),
        ]
    )
    monkeypatch.setenv("AIRFLOW_CONN_OOZIE_DB_DB_TEST", scene.server.uri(name))
    with pytest.raises(SetupError, match="serves its whole host"):
        scene.bench.run(action, backend=Cluster(from_environment))
    monkeypatch.setenv("AIRFLOW_CONN_OOZIE_DB_DB_TEST__SHOP", scene.server.uri(name))
    scene.bench.run(action, backend=Cluster(from_environment))
    assert scene.rows("made") == []


@pytest.mark.parametrize(
    ("defined", "configuration", "is_built_in"),
    [
        ("-Dmapreduce.job.queuename=etl -Dmapreduce.map.memory.mb=2048", {}, True),
        ("", {"site.colour": "red", "hive.exec.parallel": "true"}, True),
        ("-Dsite.colour=red", {}, False),
        ("", {"mapreduce.output.textoutputformat.separator": "|"}, False),
        ("", {"mapreduce.map.java.opts": "-Xmx1g -Duser.timezone=Asia/Tokyo"}, False),
        ("", {"mapreduce.map.java.opts": "-Xmx1g -Duser.timezone=UTC"}, True),
        ("-Dsqoop.avro.logical_types.decimal.enable=true", {}, False),
        ("-Dmapreduce.output.basename=orders", {}, False),
    ],
)
def test_a_setting_is_honoured_or_harmless_or_named_at_load(defined, configuration, is_built_in):
    command = f"import {defined} --connect jdbc:mysql://db/shop --table t --where ${{w}} --append"
    problems = Sqoop(command=command, configuration=configuration).problems()
    assert [code.name for code, _ in problems] == ([] if is_built_in else ["needs-real-sqoop"])
