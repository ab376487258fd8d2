"""Answers about one post or one contractor, from the published tables. They start neither Spark nor torch."""
