import json

import pytest
from click.testing import CliRunner

from dataq_dagster.cli import main


@pytest.fixture
def parse(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments, **options: CliRunner().invoke(main, ["parse", *arguments], **options)


def test_the_table_shows_each_edge_with_its_expression(parse):
    result = parse(
        "-", "--database", "dw", "--schema", "core", input="create table t as select a + 1 as z from s where b"
    )
    assert result.exit_code == 0
    assert [line.split("\t") for line in result.stdout.splitlines()[1:]] == [
        ["DW.CORE.T", "DW.CORE.S", "table", "verified", ""],
        ["DW.CORE.T", "DW.CORE.S.B", "filter", "verified", ""],
        ["DW.CORE.T.Z", "DW.CORE.S.A", "transformation", "verified", "a + ?"],
    ]


def test_files_run_as_one_script_however_they_were_saved(parse, tmp_path):
    (tmp_path / "1_tables.sql").write_bytes(b"\xef\xbb\xbfuse schema d.s;\r\ncreate table t (x int) -- no semicolon")
    (tmp_path / "2_load.SQL").write_bytes(b"insert into t\r\nselect a from s;\r\n")
    [edge] = json.loads(parse(".", "--json").stdout)["column_edges"]
    assert (edge["source"], edge["source_column"], edge["target"], edge["target_column"]) == (
        "D.S.S",
        "A",
        "D.S.T",
        "X",
    )


def test_a_problem_names_its_file_and_line_and_spares_the_next_file(parse, tmp_path):
    (tmp_path / "a.sql").write_text("select 1;\nselect 'never closed")
    (tmp_path / "b.sql").write_text("create table t as select a from s")
    result = parse("a.sql", "b.sql")
    assert (result.exit_code, result.stderr) == (1, "a.sql:2: A quote or comment is never closed.\n")
    assert "T.A\tS.A" in result.stdout


@pytest.mark.parametrize(
    ("name", "message"), [("missing.sql", "No such file"), ("wide.sql", "not UTF-8"), ("empty", "no .sql file")]
)
def test_a_file_that_cannot_be_read_is_named(parse, tmp_path, name, message):
    (tmp_path / "wide.sql").write_text("select 1", encoding="utf-16")
    (tmp_path / "empty").mkdir()
    result = parse(name)
    assert result.exit_code == 2
    assert name in result.stderr
    assert message in result.stderr
