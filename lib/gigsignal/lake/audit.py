"""Checks on the results themselves, before anyone can read them."""

from collections.abc import Mapping, Sequence
from functools import partial

from pyspark.sql import DataFrame

from gigsignal.errors import PublishError
from gigsignal.inputs.market import Market
from gigsignal.models.kind import ModelKind
from gigsignal.spark.parallel import side_by_side


def audit(kinds: Sequence[ModelKind], tables: Mapping[str, DataFrame], market: Market) -> list[str]:
    """The checks that passed. Stops if any did not."""
    found = side_by_side({kind.name: partial(kind.audit, tables, market) for kind in kinds})
    checks = {claim: held for own in found.values() for claim, held in own.items()}
    if failed := [claim for claim, held in checks.items() if not held]:
        raise PublishError(f"The audit failed, so nothing was published. It is not true that: {'; '.join(failed)}.")
    return list(checks)
