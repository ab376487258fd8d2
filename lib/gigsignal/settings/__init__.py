"""Typed settings, and the input columns and attributes that they can name."""
