"""Keeps forgotten people out of every later run."""

from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from gigsignal.inputs.tables import BROKEN_LINE, REASON, ROW, ROW_STATUS


@dataclass(frozen=True)
class Forgotten:
    """People who must not appear in any later run, as SHA-256 hashes of a salt and their id."""

    salt: str = ""
    hashes: Sequence[str] = ()

    def owns(self, reason: Column, row: Column) -> Column:
        """Whether a row is one of theirs: by its `contractor_id` or, in a broken line, by any of its words."""
        words = F.concat(*[F.split(row, separators) for separators in (r"""\s*[,;|\t"]\s*""", r"[\s,:{}]")])
        in_broken_line = (reason == BROKEN_LINE) & F.exists(words, self._includes)
        return F.coalesce(self._includes(F.col("contractor_id")) | in_broken_line, F.lit(False))

    def _includes(self, contractor_id: Column) -> Column:
        return F.sha2(F.concat(F.lit(self.salt), contractor_id), 256).isin(*self.hashes)


def erase(rows: DataFrame, table: str, forgotten: Forgotten) -> DataFrame:
    """Empties a forgotten person's rows, which stay only to be counted."""
    if not forgotten.hashes or table == "posts":
        return rows
    kept = [F.when(~F.col("_theirs"), F.col(name)).alias(name) for name in rows.columns if name != ROW_STATUS]
    status = F.when(F.col("_theirs"), "forgotten").otherwise(F.col(ROW_STATUS))
    return rows.withColumn("_theirs", forgotten.owns(F.col(REASON), F.col(ROW))).select(*kept, status.alias(ROW_STATUS))
