"""Runs the stages: their order, what is reused, and which model is published."""
