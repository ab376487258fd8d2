"""Numerical helpers that several models share."""
