"""The lineage explorer."""

from dataq_dagster.config.base import Section


class Explorer(Section):
    port: int = 8765

    @property
    def base_url(self) -> str:
        return f"http://127.0.0.1:{self.port}"
