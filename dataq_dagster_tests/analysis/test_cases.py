import pytest

from dataq_dagster.model.effects import Context
from dataq_dagster.sql.statement import read_statement
from dataq_dagster_tests.analysis.notation import load_cases

CASES = list(load_cases())
each_case = pytest.mark.parametrize("case", CASES, ids=[case.id for case in CASES])


@each_case
def test_edges_and_problems_are_exactly_the_expected_ones(case):
    assert case.found(case.analyze()) == case.expected()


def test_the_kinds_and_order_of_effects_do_not_depend_on_the_catalog():
    for case in CASES:
        context = Context(case.dialect, case.spelt("DW"), case.spelt("CORE"))
        known, unknown = (read_statement(case.sql, context, tables).effects for tables in (case.tables, {}))
        assert list(map(type, known)) == list(map(type, unknown)), case.id


def test_a_byte_order_mark_and_windows_line_ends_change_nothing():
    for case in CASES:
        assert case.found(case.analyze("\ufeff" + case.sql.replace("\n", "\r\n"))) == case.expected(), case.id


def test_sql_that_stops_anywhere_never_raises():
    for case in CASES[::3]:
        for end in range(1, len(case.sql), 7):
            assert all(problem.line for problem in case.analyze(case.sql[:end]).problems), case.sql[:end]
