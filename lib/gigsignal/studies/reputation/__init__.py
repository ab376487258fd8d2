"""The reputation paper's own model and experiments, beside the default model."""
