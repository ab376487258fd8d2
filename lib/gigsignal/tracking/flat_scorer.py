"""The scorer behind MLflow's `predict`: a table of bids in, and a row of scores for each of them out."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from gigsignal.errors import InputError
from gigsignal.lake.published import Published
from gigsignal.serving.scorer import Scorer
from gigsignal.settings.inputs import InputSettings
from gigsignal.tracking.flat_request import RESULT_TYPES, flat_columns

_SCORES = [name for name, kind in RESULT_TYPES.items() if kind == "double"]


class FlatScorer:
    def __init__(self, published: Published) -> None:
        self._columns = flat_columns(published)
        self._scorer = Scorer(published, _unmapped(published))

    def get_raw_model(self) -> Scorer:
        """MLflow hands this on, and with it `is_current`."""
        return self._scorer

    def predict(self, rows: pd.DataFrame, params: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """The rows may be of several posts. A bid that does not count keeps its row, without scores."""
        as_of, numbered = (params or {}).get("as_of") or None, rows.reset_index(drop=True)
        scores = pd.DataFrame(index=numbered.index, columns=_SCORES, dtype=float)
        for post_id, pool in numbered.groupby("post_id", sort=False, dropna=False):
            posts = self._part(pool, "posts")
            if differing := [name for name in posts if posts[name].nunique(dropna=False) > 1]:
                raise InputError(f"The rows of post {post_id} differ in the post's {', '.join(differing)}.")
            scored = self._scorer.score(posts.iloc[0], self._part(pool, "bids"), as_of=as_of)
            scores.loc[scored.index] = scored[_SCORES].to_numpy(float)
        result = numbered[["post_id", "contractor_id"]].join(scores).assign(run_id=self._scorer.run_id)
        return result.set_axis(rows.index)

    def _part(self, pool: pd.DataFrame, table: str) -> pd.DataFrame:
        names = {flat: own.name for flat, own in self._columns.items() if own.table == table and flat in pool}
        return pool[list(names)].rename(columns=names)


def _unmapped(published: Published) -> InputSettings:
    """The signature has gigsignal's names and finished values, so of the run's mappings only `null` still applies."""
    sources: dict[str, Any] = {}
    for table in ("posts", "bids"):
        mapped = published.run.settings["inputs"][table]["columns"]
        names = {name: name for name, mapping in mapped.items() if mapping is not None}
        sources[table] = {"columns": names, "where": None}
    return InputSettings.model_validate(sources)
