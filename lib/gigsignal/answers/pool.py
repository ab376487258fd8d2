"""One post's pool, as the published hiring model sees it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from gigsignal.answers.text import amount, printable
from gigsignal.errors import GigsignalError
from gigsignal.hiring.labels import feature_types, from_feature
from gigsignal.hiring.model.model import HiringModel
from gigsignal.hiring.model.pools import Pools
from gigsignal.lake.published import Published
from gigsignal.serving.hiring_model import hiring_parameters
from gigsignal.settings.own_columns import OwnColumn


@dataclass(frozen=True)
class Pool:
    post: pd.Series
    """The post's row of the `pools` table."""
    attributes: pd.DataFrame
    """A row for each bid, indexed by contractor, and a column for each of the model's attributes."""
    model: HiringModel

    @classmethod
    def read(cls, published: Published, post_id: str) -> "Pool":
        model = HiringModel.from_dict(hiring_parameters(published)["model"])
        posts = published.table("pools", post_id=[post_id])
        if posts.empty:
            raise GigsignalError(f"There is no post {post_id!r} in {published.place}.")
        bids = published.table("bid_features", ["contractor_id", *feature_types(model.attributes)], post_id=[post_id])
        if bids.empty:
            raise GigsignalError(f"Post {post_id!r} has no bids.")
        return cls(posts.iloc[0], as_attributes(bids.set_index("contractor_id").sort_index(), model.attributes), model)

    def as_pools(self, variants: np.ndarray) -> Pools:
        """V variants [V, bids, attributes] of the pool. Each is scaled afresh, as in scoring."""
        count, bids, attributes = variants.shape
        return Pools.of(
            np.full(count, bids),
            variants.reshape(-1, attributes),
            category=(self.post.category or "").lower(),
            budget=self.post.budget,
            hourly=self.post.price_type == "hourly",
        )

    def utilities(self, variants: np.ndarray) -> np.ndarray:
        """[V, bids]."""
        chosen = self.model.chosen
        return self.model.utilities(self.as_pools(variants), [chosen])[chosen].reshape(variants.shape[:2])


def as_attributes(features: pd.DataFrame, attributes: list[str]) -> pd.DataFrame:
    """Rows of `bid_features`, with each column of labels as the model reads it."""
    columns = pa.Table.from_pandas(features, preserve_index=False)
    values = {name: from_feature(name, columns[OwnColumn.behind(name).feature]) for name in attributes}
    return pd.DataFrame(values, features.index)


def skills_of(post: pd.Series) -> list[str]:
    return [] if post.skills is None else list(post.skills)


def describe(post: pd.Series) -> str:
    budget = "" if pd.isna(post.budget) else f"budget {amount(post.budget)}{' an hour' * (post.price_type == 'hourly')}"
    facts = [post.category, ", ".join(skills_of(post)), budget, f"{post['size']:,} bid{'s' * int(post['size'] != 1)}"]
    return printable(f"Post {post.post_id}: {' | '.join(filter(None, facts))}")
