"""What a run tells its user as it goes."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SECONDS_BETWEEN_LINES = 15


class Console:
    """Results go to standard output, and progress to standard error in whole lines, which suit logs and notebooks."""

    def __init__(self) -> None:
        self._doing = "working"

    def say(self, *lines: str) -> None:
        for line in lines:
            print(line, flush=True)

    def progress(self, doing: str) -> None:
        """Shown only if the stage is still at it when its next line is due."""
        self._doing = doing

    def announce(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started, over = time.monotonic(), threading.Event()

        def heartbeat() -> None:
            while not over.wait(_SECONDS_BETWEEN_LINES):
                self.announce(f"[{name}] {time.monotonic() - started:.0f} s: {self._doing}")

        self._doing = "working"
        self.announce(f"[{name}] started")
        threading.Thread(target=heartbeat, daemon=True).start()
        try:
            yield
        finally:
            over.set()
        self.announce(f"[{name}] done in {time.monotonic() - started:.1f} s")
