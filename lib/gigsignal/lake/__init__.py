"""Spark set-up, table schemas, publishing and SQL functions."""
