"""Trains the hiring models."""

from gigsignal.jobs import train

if __name__ == "__main__":
    train()
