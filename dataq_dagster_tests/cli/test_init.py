import re

from dataq_dagster.config import load_settings


def test_written_settings_are_valid_with_and_without_their_comments(warehouse):
    assert warehouse.dataq("init").exit_code == 0
    assert [connection.name for connection in load_settings(warehouse.config).connections] == ["prod"]

    body = warehouse.config.read_text().partition("\n")[2]
    warehouse.config.write_text(re.sub(r"(?m)^( *)# ", r"\1", body))
    assert [connection.name for connection in load_settings(warehouse.config).connections] == ["prod", "lake"]


def test_existing_settings_are_never_overwritten(warehouse):
    warehouse.config.write_text("store: mine\n")
    assert warehouse.dataq("init").exit_code == 2
    assert warehouse.config.read_text() == "store: mine\n"
