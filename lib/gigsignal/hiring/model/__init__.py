"""The choice models, on torch and numpy alone."""
