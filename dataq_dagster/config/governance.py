"""What coverage measures and what the gate protects."""

from dataq_dagster.config.base import Patterns, Section


class GovernanceSettings(Section):
    sources: Patterns = ()
    published: Patterns = ()
    restricted: Patterns = ()
