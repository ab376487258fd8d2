"""Puts new data through the published models, and publishes the result."""

from gigsignal.jobs import nightly

if __name__ == "__main__":
    nightly()
