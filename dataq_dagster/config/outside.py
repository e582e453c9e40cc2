"""Lineage that comes from, or goes to, something other than a warehouse."""

from dataq_dagster.config.base import Section


class OutsideSettings(Section):
    pass
