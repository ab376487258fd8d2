"""Checks on the results themselves, before anyone can read them."""

from collections.abc import Mapping, Sequence
from functools import partial

from pyspark.sql import DataFrame

from gigsignal.errors import PublishError
from gigsignal.inputs.funnel import Funnel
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


def check_not_shrunk(now: Funnel, published: Funnel, share: float) -> None:
    for name, earlier in published.tables.items():
        rows = now.tables[name].read if name in now.tables else 0
        if rows < (1 - share) * earlier.read:
            raise PublishError(
                f"{name} shrank from {earlier.read:,} rows to {rows:,} since the published run, so nothing was scored. "
                f"Each table must be a full snapshot. If the loss is meant, raise max_shrink_share from {share:g}."
            )
