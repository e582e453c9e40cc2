from dataq_dagster.config import Settings
from dataq_dagster.model.effects import Context
from dataq_dagster.model.graph import Asset
from dataq_dagster.sync.outside import readings
from dataq_dagster.sync.outside.names import Names

TEXTS = [
    readings.Text("here", Context("snowflake"), f"select * from D.S.{source}", f"D.S.{target}")
    for source, target in ("BC", "AB", "XY")
]


def test_a_text_is_parsed_again_only_when_the_columns_that_it_consulted_change(tmp_path, monkeypatch):
    def read(*columns):
        parsed.clear()
        names = Names(Settings(), {}, {Asset("here", "D.S.A"): columns})
        readings.read_texts(TEXTS, names, tmp_path / "cache")
        return names.columns[Asset("here", "D.S.C")], {text.defines for text in parsed}

    parsed, guarded_map = [], readings.guarded_map
    monkeypatch.setattr(
        readings, "guarded_map", lambda read, texts, **rest: parsed.extend(texts) or guarded_map(read, texts, **rest)
    )
    assert read("ID") == (("ID",), {"D.S.B", "D.S.C", "D.S.Y"})
    assert read("ID") == (("ID",), set())
    assert read("ID", "V") == (("ID", "V"), {"D.S.B", "D.S.C"})
