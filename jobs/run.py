"""Every stage, in one application."""

from gigsignal.jobs import run

if __name__ == "__main__":
    run()
