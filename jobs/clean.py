"""Reads and checks the input, and keeps the snapshot that the later stages work on."""

from gigsignal.jobs import clean

if __name__ == "__main__":
    clean()
