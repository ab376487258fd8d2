"""Tables that the caller passes from Python."""

from typing import TYPE_CHECKING

import pyarrow as pa

from gigsignal.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import DataFrame

type Frame = DataFrame | pd.DataFrame


def with_named_columns(frame: "pd.DataFrame") -> "pd.DataFrame":
    """A named index, such as `post_id`, becomes a column."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return (frame.reset_index(levels) if levels else frame).rename(columns=str)


def as_arrow(frame: "pd.DataFrame", columns: list[str], origin: str) -> pa.Table:
    """These columns, in types that Spark has. NaN is an empty cell."""
    arrays = {}
    for name in columns:
        try:
            array = pa.array(frame[name], from_pandas=True)
        except (pa.ArrowException, OverflowError) as error:
            raise InputError(f"{origin}, column {name}: its values are not of one type ({error}).") from None
        if pa.types.is_dictionary(array.type):
            array = array.cast(array.type.value_type)
        if pa.types.is_timestamp(array.type):
            array = array.cast(pa.timestamp("us", "UTC"), safe=False)
        as_text = pa.types.is_unsigned_integer(array.type) or pa.types.is_null(array.type)
        arrays[name] = array.cast(pa.string()) if as_text else array
    return pa.table(arrays)
