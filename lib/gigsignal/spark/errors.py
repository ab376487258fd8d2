"""Spark's errors, without their stack traces."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

from gigsignal.errors import GigsignalError, InputError


@contextmanager
def explained(lead: str, kind: type[GigsignalError] = GigsignalError) -> Iterator[None]:
    """For Spark work whose failure is down to what the user gave it: raises `kind`, with the one line that says why."""
    try:
        yield
    except (PySparkException, Py4JJavaError) as error:
        text = str(error).strip()
        if ours := re.search(r"gigsignal\.errors\.\w+: (.+)", text):
            raise kind(ours[1]) from error
        coded = re.search(r"(\[[A-Z_.]{6,}\] .+?)(?: SQLSTATE|$)", text, re.MULTILINE)
        cause = coded or re.search(r"(?:Exception|Error): (.+)", text)
        raise kind(f"{lead}: {cause[1] if cause else text.splitlines()[0]}") from error


def reading(origin: str) -> AbstractContextManager[None]:
    return explained(f"Cannot read {origin}", InputError)
