"""Computes every bid's attributes and writes the Petastorm dataset."""

from gigsignal.jobs import features

if __name__ == "__main__":
    features()
