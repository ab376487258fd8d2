"""Spark's errors about the input, without their stack traces."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

from gigsignal.errors import InputError


@contextmanager
def reading(origin: str) -> Iterator[None]:
    """Reports whatever Spark raises as a fault in reading this source."""
    try:
        yield
    except (PySparkException, Py4JJavaError) as error:
        text = str(error)
        if ours := re.search(r"gigsignal\.errors\.InputError: (.+)", text):
            raise InputError(ours[1]) from error
        cause = re.search(r"(\[[A-Z_.]{6,}\] .+?)(?: SQLSTATE|$)", text, re.MULTILINE) or re.search(
            r"(?:Exception|Error): (.+)", text
        )
        raise InputError(f"Cannot read {origin}: {cause[1] if cause else text.splitlines()[0]}") from error
