"""Pages made from the output tables."""
