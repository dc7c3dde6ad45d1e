"""Tables as people save them, read without a silent guess or a silently dropped row."""

from skm_extras.tables.table import Table, read_report, read_table

__all__ = ["Table", "read_report", "read_table"]
