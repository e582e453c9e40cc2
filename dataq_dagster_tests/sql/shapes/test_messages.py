import pytest

from dataq_dagster.sql.shapes import scrub_message
from dataq_dagster.sql.shapes.messages import MESSAGE_LIMIT


@pytest.mark.parametrize(
    "message",
    [
        "002003 (42S02): SQL compilation error: Object 'DW.RAW.ORDERS' does not exist or not authorized.",
        "SQL compilation error: error line 1 at position 7 invalid identifier 'AMOUNT'",
        "[TABLE_OR_VIEW_NOT_FOUND] The table or view `raw`.`orders` cannot be found. SQLSTATE: 42P01; line 1 pos 14",
        "Division by zero",
    ],
)
def test_a_message_with_no_data_stays_whole(message):
    assert scrub_message(message) == message


@pytest.mark.parametrize(
    ("message", "stored"),
    [
        ("Numeric value 'O'Brien is 4' is not recognized", "Numeric value ? is not recognized"),
        ("Failed to cast variant value hunter2 to FIXED", "Failed to cast variant value ? to FIXED"),
        ("Number out of representable range: value 4111111111111111", "Number out of representable range: value ?"),
        ("Failed to access https://u:p@host/a?sig=b: access denied", "Failed to access ?: access denied"),
        ('Duplicate row detected Row Values: [1, "a"]', "Duplicate row detected"),
        ("Syntax error at or near 'x'\n== SQL ==\nselect a from b", "Syntax error at or near ?"),
        ("String 'cut before the end", "String ?"),
    ],
)
def test_values_go_whether_quoted_or_not(message, stored):
    assert scrub_message(message) == stored


def test_a_long_message_is_cut_and_shows_it():
    stored = scrub_message("error " * 10_000)
    assert (len(stored), stored[-1]) == (MESSAGE_LIMIT, "…")
