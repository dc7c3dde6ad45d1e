"""The numbers that are read off a table: estimates with their intervals, curves and standings."""
