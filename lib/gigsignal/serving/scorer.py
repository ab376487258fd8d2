"""Scores a pool as its bids arrive, as the nightly job would."""

from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gigsignal.errors import InputError
from gigsignal.hiring.model.bidding import Posts
from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.models import Models
from gigsignal.hiring.tables import BID_SCORES
from gigsignal.history.ledger import NEVER
from gigsignal.lake.published import Published, open_published
from gigsignal.numerics.time_units import DAY
from gigsignal.numerics.xxhash import xxhash64
from gigsignal.serving.attributes import Attributes
from gigsignal.serving.hiring_model import hiring_parameters
from gigsignal.serving.money import convert
from gigsignal.serving.one_thread import on_one_thread
from gigsignal.serving.progress import Progress, opened_at
from gigsignal.serving.request import Request, RequestReader
from gigsignal.serving.state import State
from gigsignal.serving.times import from_micros, parse_time
from gigsignal.settings.input_tables import POSTS
from gigsignal.settings.inputs import InputSettings
from gigsignal.settings.root import Settings

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_UTC_TIMES = pd.DatetimeTZDtype("us", "UTC")
_NO_TIME = np.iinfo(np.int64).min


class Scorer:
    """Serves one published run. Scoring changes nothing in it, so threads can share one."""

    def __init__(self, published: Published, inputs: InputSettings) -> None:
        run, parameters = published.run, hiring_parameters(published)
        self._published, self._models = published, Models.from_dict(parameters)
        names = self._models.choice.attributes
        posts = run.row_counts.tables.get("posts")
        has_closed_at = posts is not None and "closed_at" in posts.filled
        self._requests = RequestReader(published, inputs, names)
        self._state = State.read(published, names)
        self._closes_by_day = has_closed_at and _are_ends_of_days(self._state.posts.decided_at)
        self._attributes = Attributes(parameters["design"], self._state, names)
        self._progress = Progress(self._state, has_closed_at, run.settings["hiring"]["open_days"])
        self.run_id, self.model_id = run.run_id, run.model_id("hiring")
        self.as_of = None if self._state.as_of is None else from_micros(self._state.as_of)
        """The published run's today. The scorer knows nothing that happened later."""
        # The first call compiles or loads the numerical code, and a request should not wait for that.
        with on_one_thread():
            self._state.describe(dict.fromkeys(POSTS.names) | {"skills": ()}, [])

    def __repr__(self) -> str:
        as_of = f", as of {self.as_of:%Y-%m-%d %H:%M} UTC" if self.as_of else ""
        return f"<Scorer of run {self.run_id} in {self._published.place}{as_of}>"

    def is_current(self) -> bool:
        """False once a run, `rollback` or `forget` has changed the output. Load a new scorer then."""
        return self._published.is_current()

    def score(
        self, post: Mapping[str, Any], bids: pd.DataFrame, *, as_of: datetime | str | None = None
    ) -> pd.DataFrame:
        """The columns of `bid_scores` for the bids that count, in their order and with their index.

        `bids` must be all of the post's bids so far. `as_of` is the moment of `hire_probability`. It defaults to the
        latest time that the scorer or the request knows, and is never before the latest bid.
        """
        request = self._requests.read(post, bids, closes_by_day=self._closes_by_day)
        count, parsed = len(request.bids), request.post
        chances = self._chances(request, _moment(as_of)) if count else {}
        posted_at = np.full(count, _NO_TIME if parsed["posted_at"] is None else parsed["posted_at"])
        of_post = {
            "post_id": parsed["post_id"],
            "category": self._state.posts.spelling(parsed["category"]),
            "split": self._state.posts.split(self._state.posts.ids.number(parsed["post_id"])),
            "run_id": self.run_id,
        }
        columns = {name: np.full(count, value, object) for name, value in of_post.items()} | chances
        columns |= {name: np.array([bid[name] for bid in request.bids], object) for name in ("contractor_id", "hired")}
        columns |= {"pool_size": np.full(count, count, np.int32), "posted_at": pd.array(posted_at, _UTC_TIMES)}
        ordered = {name: columns[name] if count else columns.get(name, np.empty(0)) for name in BID_SCORES.columns}
        return pd.DataFrame(ordered, bids.index.take(request.positions), copy=False)

    def _chances(self, request: Request, as_of: int | None) -> dict[str, np.ndarray]:
        # A run orders a pool by these hashes, and that order breaks ties.
        post, post_hash = request.post, xxhash64(request.post["post_id"])
        order = np.argsort([post_hash ^ xxhash64(bid["contractor_id"]) for bid in request.bids])
        money, bids = convert(request, self._published.run.row_counts.currencies), [request.bids[at] for at in order]
        values = self._attributes.of(post, bids, money.prices[order], money.budget_min, opened_at(post, bids))
        category, hourly = (post["category"] or "").lower(), post["price_type"] == "hourly"
        pools = Pools.of([len(bids)], values, category=category, budget=money.budget, hourly=hourly)
        choice, fill = self._models.choice, self._models.fill
        with on_one_thread():
            by_family = choice.probabilities(pools, list({choice.chosen, "clm"}))
        probability, hire = by_family[choice.chosen], np.full(len(bids), np.nan)
        if fill:
            hire = fill.chances(Posts(pools, self._progress.bidding(post, bids, as_of)), probability)[1]
        rank = np.argsort(np.argsort(-probability, kind="stable")).astype(np.int32) + 1
        found = {
            "probability": probability,
            "rank": rank,
            "clm_probability": by_family["clm"],
            "hire_probability": hire,
        }
        as_given = np.argsort(order)
        return {name: column[as_given] for name, column in found.items()}


def load_scorer(settings: Settings, spark: "SparkSession | None" = None) -> Scorer:
    """The scorer of the run that is published in `settings.output`. Only a schema's tables need `spark`, to load."""
    return Scorer(open_published(settings, spark), settings.inputs)


def _moment(as_of: datetime | str | None) -> int | None:
    try:
        micros = None if as_of is None or as_of is pd.NaT else parse_time(as_of, None, ends_day=False)
    except ValueError:
        micros = None
    if micros is None and as_of is not None:
        raise InputError(f"as_of must be a time, such as 2024-01-31T12:00:00Z, not {as_of!r}.")
    return micros


def _are_ends_of_days(times: np.ndarray) -> bool:
    known = times[times != NEVER]
    return 2 * int(np.count_nonzero(known % DAY == DAY - 1)) > len(known)
