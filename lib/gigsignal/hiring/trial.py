"""The forward trial: both models are fitted again to earlier posts alone, and judged on the latest, as in use."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gigsignal.hiring.model.bidding import Posts
from gigsignal.hiring.model.scaling import scale_within_pools


def as_in_trial(posts: Posts, wanted: np.ndarray, attributes: Sequence[str]) -> Posts:
    """The wanted posts, with the country match that was known when the trial started."""
    posts = posts.take(wanted)
    if "country_match" not in attributes:
        return posts
    pools, column = posts.pools, [list(attributes).index("country_match")]
    values, scaled, spans = pools.values.copy(), pools.scaled.copy(), pools.spans.copy()
    values[:, column], span = posts.bidding.trial_country_match[:, None], spans[:, column]
    scaled[:, column] = scale_within_pools(values[:, column], pools.sizes, span)
    spans[:, column] = span
    return replace(posts, pools=replace(pools, values=values, scaled=scaled, spans=spans))
