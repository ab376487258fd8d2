"""Times each command on a market, as a user would run it, with the peak memory of all its processes together.

gigsignal simulate --posts 1486801 --output market
python scripts/benchmarks/commands.py market
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pyarrow.parquet as pq


def memory_of(process: psutil.Process) -> int:
    """Proportional sizes, so that the pages that forked workers share count once."""
    total = 0
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):
                total += member.memory_full_info().pss
    return total


def measure(name: str, arguments: list[str], log: Path) -> None:
    started, peak = time.monotonic(), 0
    with log.open("w") as file:
        process = psutil.Popen([sys.executable, "-m", "gigsignal", *arguments], stdout=file, stderr=file)
    while process.returncode is None:
        peak = max(peak, memory_of(process))
        with suppress(psutil.TimeoutExpired):
            process.returncode = process.wait(timeout=min(0.1 + (time.monotonic() - started) / 5, 3))
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments, log.read_text())
    print(f"| `{name}` | {time.monotonic() - started:.1f} | {peak / 2**30:.1f} |")
    for stage, seconds in re.findall(r"\[(\w+)\] done in ([\d.]+)", log.read_text()):
        print(f"| &nbsp; {stage} | {seconds} | |")
    sys.stdout.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("market", type=Path, help="a folder from `gigsignal simulate`")
    parser.add_argument("--output", type=Path, help="keep the tables and the logs here")
    parser.add_argument("--only", nargs="+", help="time just these commands")
    options = parser.parse_args()
    contract = next(pq.ParquetFile(options.market / "contracts.parquet").iter_batches(1)).to_pylist()[0]
    post, contractor = f"--post={contract['post_id']}", f"--contractor={contract['contractor_id']}"
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.output or Path(scratch)
        folder.mkdir(exist_ok=True)
        source, output = f"--input={options.market}", f"--output={folder}"
        commands = {
            "--help": ["--help"],
            "check": ["check", source],
            "run": ["run", source, output],
            "explain --post": ["explain", post, output],
            "explain --contractor": ["explain", contractor, output],
            "advise": ["advise", post, contractor, output],
            "sql": ["sql", "SELECT * FROM expertise(array('php', 'mysql')) LIMIT 10", output],
            # A changed setting that changes nothing, so that the run's cleaning is not reused.
            "score": ["score", source, output, "--set=max_reject_share=0.04"],
        }
        print("| command | seconds | peak GiB |\n| --- | --- | --- |")
        for name, arguments in commands.items():
            if not options.only or arguments[0] in options.only:
                measure(name, arguments, folder / f"{arguments[0].strip('-')}.log")


if __name__ == "__main__":
    main()
