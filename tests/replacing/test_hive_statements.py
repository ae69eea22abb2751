"""A Hive script is split, and its variables are filled in, as Hive's clients did."""

import pytest

from airflow_oozie.actions.hive import Hive, Hive2
from airflow_oozie.actions.replacing.hive_statements import HiveSession, with_whole_paths
from airflow_oozie.backends.cluster import Cluster


def statements(script, *parameters, **configuration):
    session = HiveSession.of(Hive(script="s", parameters=parameters), configuration)
    return list(session.statements(script))


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("select 1;;\n select 2", ["select 1", "select 2"]),
        ("""select ';', "a;\\";", `b;`;""", ["""select ';', "a;\\";", `b;`"""]),
        ("select split(a, '\\;'), '\\\\;'", ["select split(a, ';'), '\\\\;'"]),
        ("-- it's; ${gone}\nselect 1 -- one;\n, '--';", ["select 1  \n, '--'"]),
        ("/* a; */ select /*+ MAPJOIN(b) */ 1;", ["select /*+ MAPJOIN(b) */ 1"]),
        ("set a=--all;\nset b=/x/*;\nselect 1 /* c */;", ["SET a=--all", "SET b=/x/*", "select 1"]),
        ("set a = --all;\nadd jar /x/*;\n/* c */", ["SET a=--all", "add jar /x/*"]),
        ("set a=1 -- one\n;", ["SET a=1"]),
        ("select 1;\n!quit\nselect 2;", ["select 1"]),
        ("select 1; EXIT; select 2;", ["select 1"]),
        ("use ${db}; select '${hivevar:db}'", ["use sales", "select 'sales'"]),
        ("set hivevar:t=${db}.t; set hivevar:db=x; select ${t}", ["select sales.t"]),
        (
            "select ${hiveconf:q}; set hiveconf:q=2; select ${hiveconf:q}",
            ["select 1", "SET q=2", "select 2"],
        ),
        ("select '${text}'", ["select 'a; drop table b'"]),
        (
            "drop table t; DROP VIEW  IF EXISTS v",
            ["drop table IF EXISTS t", "DROP VIEW  IF EXISTS v"],
        ),
        ("alter table t drop partition (a=1)", ["alter table t drop IF EXISTS partition (a=1)"]),
        ("select 'drop table t'", ["select 'drop table t'"]),
        (
            "set hive.exec.drop.ignorenonexistent=false; drop table t",
            ["SET hive.exec.drop.ignorenonexistent=false", "drop table t"],
        ),
    ],
)
def test_what_is_sent(script, expected):
    found = statements(script, "db=sales", "text=a; drop table b", q="1")
    assert [(one.text, one.fault) for one in found] == [(text, None) for text in expected]


@pytest.mark.parametrize(
    ("script", "fault"),
    [
        ("insert overwrite directory '/data/${day}' select 1", "`${day}` has no value"),
        ("select '${env:HOME}'", "`${env:HOME}` has no value"),
        ("select ${loop}", "`${loop}` has no value"),
        ("dfs -rm -r /data", "`dfs` is a command"),
        ("!hadoop fs -ls\nselect 1", "`!` is a command"),
        ("SOURCE other.hql", "`SOURCE` is a command"),
        ("select 'open; select 2;", "never closed"),
    ],
)
def test_what_cannot_be_sent_has_its_line(script, fault):
    [found] = [
        one for one in statements(f"-- a\nselect\n1;\n{script}", "loop=${loop}${loop}") if one.fault
    ]
    assert found.line == 4
    assert fault in found.fault


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("create table t (a int) LOCATION '/d'", "create table t (a int) LOCATION 's3a://lake/d'"),
        (
            'insert overwrite directory "out" x',
            'insert overwrite directory "s3a://lake/user/u/out" x',
        ),
        ("load data inpath 's3a:///d/*' x", "load data inpath 's3a://lake/d/*' x"),
        ("load data local inpath '/d' x", None),
        ("alter table t set location 'gs://other/d'", None),
        ("alter table t set location 'file:///d'", None),
        ("select \"location '/d'\", relocation '/d'", None),
    ],
)
def test_a_path_gets_the_actions_file_system(written, sent):
    storage = Cluster(lambda name: None).storage(user="u", default_fs="s3a://lake")
    assert with_whole_paths(written, storage.qualify) == (sent or written)


def test_a_jdbc_url_gives_the_database_settings_and_variables():
    action = Hive2(
        jdbc_url="jdbc:hive2://a:1,b:2/sales;ssl=true?x.y=1;z=2#day=3",
        arguments=["--hivevar", "n=4", "--silent=true", "--force=true"],
    )
    assert HiveSession.of(action, {"launcher": "only"}) == HiveSession(
        {"day": "3", "n": "4"}, {"x.y": "1", "z": "2"}, "sales", ["--force=true"]
    )
