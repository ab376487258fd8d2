"""What a run tells its user. Results go to standard output, and progress to standard error, in whole lines."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SECONDS_BETWEEN_LINES = 15


def say(*lines: str) -> None:
    for line in lines:
        print(f"{line}\n", end="", flush=True)


def announce(text: str) -> None:
    # One write for each line, so that stages that run side by side do not mix their lines.
    print(f"{text}\n", end="", file=sys.stderr, flush=True)


@contextmanager
def stage(name: str) -> Iterator[Callable[[str], None]]:
    """Announces a stage's start and end. It gives a function by which the stage says what it is doing meanwhile."""
    started, over, doing = time.monotonic(), threading.Event(), ["working"]

    def heartbeat() -> None:
        while not over.wait(_SECONDS_BETWEEN_LINES):
            announce(f"[{name}] {time.monotonic() - started:.0f} s: {doing[-1]}")

    announce(f"[{name}] started")
    threading.Thread(target=heartbeat, daemon=True).start()
    try:
        yield doing.append
    finally:
        over.set()
    announce(f"[{name}] done in {time.monotonic() - started:.1f} s")
