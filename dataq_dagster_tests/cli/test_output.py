import io
import json
from contextlib import redirect_stdout

import pytest

from dataq_dagster.cli.output import print_json, print_table

ROW = ("RETAIL.RAW.MANUAL_STOCK_COUNTS", "RETAIL.CORE.FCT_STOCK", "others went on writing the table without it")


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_json_can_be_printed_to_a_stream_of_text():
    with redirect_stdout(io.StringIO()) as printed:
        print_json({"name": "Größe"})
    assert json.loads(printed.getvalue()) == {"name": "Größe"}


@pytest.mark.parametrize("columns", [40, 61, 62, 80, 200])
def test_a_table_splits_no_name_however_narrow_the_terminal(monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    monkeypatch.setenv("TERM", "xterm")
    with redirect_stdout(Terminal()) as printed:
        print_table(("source", "target", "reason"), [ROW])
    assert set(" ".join(ROW).split()) <= set(printed.getvalue().split())
