"""Audits the results and commits them to the Delta tables."""

from gigsignal.jobs import publish

if __name__ == "__main__":
    publish()
