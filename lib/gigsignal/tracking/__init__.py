"""Logs published runs to MLflow, and registers the scorer there. MLflow is imported only when it is asked for."""
