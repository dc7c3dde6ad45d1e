"""Tables as people save them, read without a silent guess or a silently dropped row."""

from skm_extras.tables.table import read_table

__all__ = ["read_table"]
