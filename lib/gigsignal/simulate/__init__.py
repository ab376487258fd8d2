"""A market with known truth."""
