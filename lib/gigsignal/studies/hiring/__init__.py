"""The deep choice paper's experiments, redone on any market."""
