"""A column of labels, as the models read it: an attribute named `COLUMN=LABEL` for each common label, 1 or 0."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gigsignal.history.columns import numbers
from gigsignal.settings.own_columns import OwnColumn

OTHER = "(other)"
"""What `bid_features` shows for a label that was too rare in training to get an attribute."""


def feature_types(attributes: Sequence[str]) -> dict[str, str]:
    """The columns of `bid_features` that hold these attributes, with their SQL types."""
    columns = map(OwnColumn.behind, attributes)
    return {column.feature: "string" if column.is_label else "double" for column in columns}


def from_feature(attribute: str, feature: pa.ChunkedArray) -> np.ndarray:
    """An attribute's values, from its column of `bid_features`."""
    _, is_label, label = attribute.partition("=")
    return numbers(pc.equal(feature.cast(pa.string()), label) if is_label else feature)


def to_features(attributes: Sequence[str], values: np.ndarray) -> dict[str, pa.Array]:
    """The columns of `bid_features`, from `values` [bids, attributes]."""
    features: dict[str, pa.Array] = {}
    for position, attribute in enumerate(attributes):
        column, own = OwnColumn.behind(attribute), values[:, position]
        if column.is_label:
            earlier = features.get(column.feature, OTHER)
            features[column.feature] = pc.if_else(
                pa.array(own == 1, mask=np.isnan(own)), attribute.partition("=")[2], earlier
            )
        else:
            features[column.feature] = pa.array(own, from_pandas=True)
    return features
