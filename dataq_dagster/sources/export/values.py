"""Times and ids as warehouses and spreadsheets spell them. What could be read two ways is refused, never guessed."""

from dataclasses import dataclass

from dataq_dagster.config.connections import ExportFormat
from dataq_dagster.model.engine import literal
from dataq_dagster.model.inventory import Note
from dataq_dagster.sources.export.files import ExportFile
from dataq_dagster.sources.scratch import Scratch, converted, quoted
from dataq_dagster.sources.views import Kind, sql_file

_NUMERIC_DATE = r"'^(\d\d?)[/-](\d\d?)[/-]\d\d'"
_SPREADSHEET_DIGITS = 15


@dataclass(frozen=True)
class Values:
    scratch: Scratch
    file: ExportFile
    relation: str
    options: ExportFormat

    def read(self, heading: str, found_type: str, kind: Kind) -> str:
        """SQL for the column under `heading` as a value of its kind."""
        if kind == "time" and found_type != "TIMESTAMP WITH TIME ZONE":
            return self._time(heading, found_type)
        if kind == "id" and not found_type.endswith(("INT", "INTEGER")):
            self._refuse_rounded_ids(heading, found_type)
        if kind == "count" and found_type == "VARCHAR":
            return rf"try_cast(regexp_replace({quoted(heading)}, '[.,]0{{1,2}}$|[\s.,\x{{a0}}]', '', 'g') as bigint)"
        return converted(heading, found_type, kind)

    def _time(self, heading: str, found_type: str) -> str:
        zone = literal(self.options.timezone)
        if found_type.startswith(("TIMESTAMP", "DATE")):
            naive = f"{quoted(heading)}::timestamp"
            return (
                f"make_timestamptz(epoch_us({naive}))"
                if self.options.timezone == "UTC"
                else f"timezone({zone}, {naive})"
            )
        self.scratch.db.execute(sql_file("export/times.sql"))
        text = f"{quoted(heading)}::varchar"
        return f"read_time({text}, {self._day_comes_first(heading, text)}, {zone})"

    def _day_comes_first(self, heading: str, text: str) -> bool:
        [(first, second, example, any_seconds, any_times)] = self.scratch.rows(rf"""
            select max(a), max(b), min(written) filter (a != b), bool_or(seconds), bool_or(timed)
            from (
                select
                    try_cast(regexp_extract({text}, {_NUMERIC_DATE}, 1) as int) as a,
                    try_cast(regexp_extract({text}, {_NUMERIC_DATE}, 2) as int) as b,
                    regexp_extract({text}, '^[\d/-]+') as written,
                    regexp_matches({text}, ':\d\d:\d\d|^[\d.,]+$') as seconds,
                    {text} is not null as timed
                from {self.relation}
            )
        """)
        if any_times and not any_seconds and heading.lower() == "start_time":
            message = (
                f"{self.file.name}: {heading.upper()} has no seconds, as after a spreadsheet has saved it, "
                "so statements within one minute may be taken in the wrong order. Use the original file."
            )
            self.scratch.notes.append(Note("coarse_times", message))
        if self.options.dates or example is None:
            return self.options.dates == "day_first"
        if (first > 12) == (second > 12):
            raise self.file.error(
                f"{heading.upper()} has dates such as {example}, which could be day first or month first. "
                "Set `export_format.dates` to day_first or month_first."
            )
        return bool(first > 12)

    def _refuse_rounded_ids(self, heading: str, found_type: str) -> None:
        text = f"{quoted(heading)}::varchar"
        # A spreadsheet shows a long number with an exponent, or turns every digit after the fifteenth into a zero.
        [(exponent, lost_digits, zeros)] = self.scratch.rows(rf"""
            select bool_or(exponent), sum(length(tail)), bool_and(trim(tail, '0') = '')
            from (
                select distinct
                    regexp_full_match({text}, '\d([.,]\d+)?[eE]\+\d+') as exponent,
                    regexp_extract({text}, '^(\d{{{_SPREADSHEET_DIGITS}}})(\d+)(\.0+)?$', 1) as head,
                    regexp_extract({text}, '^(\d{{{_SPREADSHEET_DIGITS}}})(\d+)(\.0+)?$', 2) as tail
                from {self.relation}
            )
        """)
        exact_below = {"FLOAT": 2**24, "DOUBLE": 2**53}.get(found_type)
        too_large = exact_below and self.scratch.value(
            f"select max(abs({quoted(heading)})) filter (isfinite({quoted(heading)})) >= {exact_below} from {self.relation}"
        )
        if exponent or too_large or (zeros and lost_digits >= 6):
            raise self.file.error(
                f"the ids in {heading.upper()} have been rounded, as by a spreadsheet, so different ones now look "
                "alike. Use the original file, or export that column as text."
            )
