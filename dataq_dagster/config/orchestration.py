"""How syncs are run and watched."""

from dataq_dagster.config.base import Section


class OrchestrationSettings(Section):
    pass
