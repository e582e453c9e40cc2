"""A read-only web page over the published generation."""

from dataq_dagster.explorer.server import serving

__all__ = ["serving"]
