"""Runs searches, which are generators that yield weights and are sent what the data says of them."""

from collections.abc import Callable, Generator, Mapping
from typing import Any

import numpy as np


def run_together[Answer, Result](
    searches: Mapping[int, Generator[np.ndarray, Answer, Result]],
    answer: Callable[[dict[int, np.ndarray]], Mapping[int, Answer]],
) -> dict[int, Result]:
    """Each call of `answer`, which is a pass over the data, serves all the searches that have not finished."""
    results: dict[int, Result] = {}
    answers: Mapping[int, Any] = dict.fromkeys(searches)
    while answers:
        asked = {}
        for key, given in answers.items():
            try:
                asked[key] = searches[key].send(given)
            except StopIteration as finished:
                results[key] = finished.value
        answers = answer(asked) if asked else {}
    return {key: results[key] for key in searches}


def run_alone[Answer, Result](
    search: Generator[np.ndarray, Answer, Result], answer: Callable[[np.ndarray], Answer]
) -> Result:
    return run_together({0: search}, lambda asked: {0: answer(asked[0])})[0]
