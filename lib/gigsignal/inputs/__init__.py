"""Reads, maps and checks a marketplace's tables."""
