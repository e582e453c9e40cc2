"""The lineage of SQL text, with no store and no warehouse."""

from dataq_dagster.analysis.edges import Analysis, TableEdge, analyze, analyze_files

__all__ = ["Analysis", "TableEdge", "analyze", "analyze_files"]
