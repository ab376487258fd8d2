"""Settings under `hiring`."""

from typing import Literal

from gigsignal.section import Section, Shares, SplitBy


class HiringSettings(Section):
    split: Shares = (0.65, 0.15, 0.2)
    """Shares of pools that train, validate and test. `[1, 0, 0]` fits on everything."""
    split_by: SplitBy = "hash"
    """`hash` of the post, or `time`: the oldest posts train and the newest test."""
    scaling: Literal["pool", "none"] = "pool"
    """The conditional logit's inputs: scaled to [0, 1] within each pool, or left raw."""
    extra_features: tuple[str, ...] = ()
    """Further numeric columns of `bids`. Only listed ones are used, because others may hold the outcome."""
    exclude_features: tuple[str, ...] = ()
    """Attributes to leave out."""
