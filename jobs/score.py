"""Scores every bid and contractor with the models just trained. The nightly job is nightly.py."""

from gigsignal.jobs import score

if __name__ == "__main__":
    score()
