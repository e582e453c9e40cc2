import pytest

from dataq_dagster.config import load_settings
from dataq_dagster.model.errors import SettingsError

CLEAN = """\
connections:
  - name: prod
    type: snowflake
    account: acme-prod
    database: DW
    export: export
    exclude: {schemas: ["SANDBOX*"]}
"""


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "dataq.yaml").write_bytes(text.encode(encoding))
        return load_settings(tmp_path / "dataq.yaml")

    return load


def test_paths_are_relative_to_the_file_and_the_environment_can_name_it(load, tmp_path, monkeypatch):
    settings = load(CLEAN)
    assert (settings.store, settings.connections[0].export) == (tmp_path / "store", tmp_path / "export")
    monkeypatch.setenv("DATAQ_CONFIG", str(tmp_path / "dataq.yaml"))
    assert load_settings() == settings


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN, "utf-16"),
        (CLEAN.replace("\n", "\r\n"), "utf-8"),
        (CLEAN.replace('["SANDBOX*"]', "SANDBOX*") + "sources:\n", "utf-8"),
        (CLEAN.replace("snowflake", "Snowflake"), "utf-8"),
    ],
)
def test_file_as_people_save_it_reads_the_same(load, text, encoding):
    assert load(text, encoding) == load(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("export:", "exprot:", ":6: connections[0].exprot: unknown key. Did you mean 'export'?"),
        ("schemas", "shemas", ":7: connections[0].exclude.shemas: unknown key. Did you mean 'schemas'?"),
        ("connections", "Connections", ":1: Connections: unknown key. Did you mean 'connections'?"),
        ("snowflake", "snowflak", ":2: connections[0]: unknown 'type'. Did you mean 'snowflake'?"),
        ("    account: acme-prod\n", "", ":2: connections[0]: add the required key 'account'."),
        ("export: export", "max_tables: many", ":6: connections[0].max_tables: should be a valid integer"),
        ("export: export", "database: X", ":6: 'database' is given twice"),
        ("name: prod", "name: my prod", ":2: connections[0].name: should be up to 64 of A-Z"),
        ("connections:", "explorer: {url: example.com}\nconnections:", ":1: explorer.url: should be an address"),
        ("    export", "\texport", ":6: not valid YAML"),
    ],
)
def test_mistake_is_refused_with_its_place_and_the_likely_fix(load, old, new, message):
    with pytest.raises(SettingsError) as refusal:
        load(CLEAN.replace(old, new))
    assert message in str(refusal.value)


def test_two_connections_cannot_share_a_name(load):
    with pytest.raises(SettingsError, match="two connections are named 'PROD'"):
        load(CLEAN + CLEAN.removeprefix("connections:\n").replace("name: prod", "name: PROD"))


def test_value_of_an_unknown_key_is_never_shown(load):
    with pytest.raises(SettingsError) as refusal:
        load(CLEAN + "    password: hunter2\n")
    assert "hunter2" not in str(refusal.value)


def test_file_past_the_limit_is_refused(load):
    with pytest.raises(SettingsError, match="larger than the limit"):
        load(CLEAN + "#" * 1_000_000)
