"""Runs a command as a user would, and measures its time and memory, stage by stage."""

import re
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import psutil

GIB = 2**30


@dataclass
class Usage:
    seconds: float = 0
    peak: float = 0
    """GiB, of all processes together."""
    python_driver: float = 0
    """GiB, of the first process alone."""
    stages: dict[str, "Usage"] = field(default_factory=dict)
    said: str = ""


def gigsignal(*arguments: object, fails: bool = False) -> Usage:
    return measure([sys.executable, "-m", "gigsignal", *arguments], fails=fails)


def measure(command: Sequence[object], *, fails: bool = False, **options: object) -> Usage:
    """Whatever precedes the first stage counts as the stage `start`."""
    started, over = time.monotonic(), threading.Event()
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
    whole, under_way = Usage(), {"start": Usage()}

    def watch() -> None:
        while not over.wait(min(0.2 + (time.monotonic() - started) / 20, 2)):
            own, *others = _memory(process)
            for usage in (whole, *under_way.copy().values()):
                usage.peak, usage.python_driver = max(usage.peak, own + sum(others)), max(usage.python_driver, own)

    threading.Thread(target=watch, daemon=True).start()
    for line in map(bytes.decode, process.stdout):
        whole.said += line
        if begun := re.match(r"\[(\w+)\] started", line):
            if start := under_way.pop("start", None):
                start.seconds, whole.stages["start"] = time.monotonic() - started, start
            under_way[begun[1]] = Usage()
        elif done := re.match(r"\[(\w+)\] done in ([\d.]+)", line):
            whole.stages[done[1]] = under_way.pop(done[1])
            whole.stages[done[1]].seconds = float(done[2])
    if bool(process.wait()) != fails:
        raise RuntimeError(f"{command} ended with {process.returncode}:\n{whole.said[-4000:]}")
    over.set()
    whole.seconds = time.monotonic() - started
    return whole


def row(*cells: object) -> None:
    """A line of a Markdown table."""
    print("|", " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def heading(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def _memory(process: psutil.Process) -> list[float]:
    """Proportional sizes, so that the pages that forked workers share count once."""
    sizes = []
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):
                sizes.append(member.memory_full_info().pss / GIB)
    return sizes or [0]
