"""Writes report.html for the published run."""

from gigsignal.jobs import report

if __name__ == "__main__":
    report()
