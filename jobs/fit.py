"""Fits the competencies and their HMMs."""

from gigsignal.jobs import fit

if __name__ == "__main__":
    fit()
