"""Scores a pool within a request, from the published tables and without Spark or torch."""
