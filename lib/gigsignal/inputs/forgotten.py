"""Tells which rows name a person, and keeps forgotten people out of every later run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import or_

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from gigsignal.inputs.csv_file import BROKEN
from gigsignal.inputs.parse import parse
from gigsignal.inputs.people import EMPLOYER_TAG
from gigsignal.inputs.tables import BROKEN_LINE, REASON, ROW, ROW_STATUS
from gigsignal.settings.input_tables import ColumnKind

_WORD_SEPARATORS = (r"""\s*[,;|\t"]\s*""", r"""[\s,;|:"'{}\[\]]""")


def people_named(rows: DataFrame) -> Column:
    """The keys in a row of a clean or published table: in its id columns, and in the text of a refused row."""
    keys = [F.array(F.lit(None).cast("string"))]
    if "contractor_id" in rows.columns:
        keys.append(F.array("contractor_id"))
    if "employer_id" in rows.columns:
        keys.append(F.array(_as_employer(F.col("employer_id"))))
    for reason, row in ((REASON, ROW), ("reason", "row")):
        if row in rows.columns:
            keys.append(_keys_in_text(F.col(reason), F.col(row)))
    return F.concat(*keys)


@dataclass(frozen=True)
class Forgotten:
    """People who must not appear in any later run, as SHA-256 hashes of a salt and their key."""

    by_salt: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """An output has a salt of its own, and takes over those of any output whose models it scores with."""

    @property
    def hashes(self) -> list[str]:
        return sorted(value for own in self.by_salt.values() for value in own)

    def includes(self, key: Column) -> Column:
        found = [F.sha2(F.concat(F.lit(salt), key), 256).isin(*own) for salt, own in self.by_salt.items()]
        return F.coalesce(reduce(or_, found, F.lit(False)), F.lit(False))

    def named_in(self, reason: Column, row: Column) -> Column:
        """Whether a refused row's text names one of them, or is the hash that `screen` left in its place."""
        return row.isNotNull() & (row.isin(*self.hashes) | F.exists(_keys_in_text(reason, row), self.includes))


def erase(rows: DataFrame, table: str, forgotten: Forgotten) -> DataFrame:
    """Empties a forgotten person's rows, which stay only to be counted. A post stays, without its employer."""
    if not forgotten.hashes:
        return rows
    theirs = forgotten.named_in(F.col(REASON), F.col(ROW))
    if table == "posts":
        rows = _without_employers(rows, F.col("employer_id"), forgotten)
    else:
        theirs |= forgotten.includes(F.col("contractor_id"))
    return _replaced(rows, theirs, dict.fromkeys(rows.columns) | {ROW_STATUS: "forgotten"})


def screen(cells: DataFrame, forgotten: Forgotten) -> DataFrame:
    """Does the same to a text file's cells before they are stored, because a killed run would leave those behind."""
    if not forgotten.hashes:
        return cells
    names = [name for name in ("contractor_id", "employer_id") if name in cells.columns]
    ids = {name: parse(F.col(name), cells.schema[name].dataType, ColumnKind.ID, None) for name in names}
    theirs = forgotten.named_in(F.lit(BROKEN_LINE), F.col(BROKEN))
    if "employer_id" in ids:
        cells = _without_employers(cells, ids["employer_id"], forgotten)
    if "contractor_id" in ids:
        theirs |= forgotten.includes(ids["contractor_id"])
    given = [name for name in cells.columns if not name.startswith("_")]
    return _replaced(cells, theirs, dict.fromkeys(given) | {BROKEN: forgotten.hashes[0]})


def _without_employers(posts: DataFrame, employer_id: Column, forgotten: Forgotten) -> DataFrame:
    about_them = [name for name in posts.columns if name.startswith("employer_")]
    return _replaced(posts, forgotten.includes(_as_employer(employer_id)), dict.fromkeys(about_them))


def _replaced(rows: DataFrame, theirs: Column, values: Mapping[str, str | None]) -> DataFrame:
    changes = {name: F.when(F.col("_theirs"), value).otherwise(F.col(name)) for name, value in values.items()}
    return rows.withColumn("_theirs", theirs).withColumns(changes).drop("_theirs")


def _keys_in_text(reason: Column, row: Column) -> Column:
    """Any word of a broken line may be either kind of id. Other refused rows are JSON, with an employer_id."""
    words = _with_whole_numbers(F.concat(*[F.split(row, separators) for separators in _WORD_SEPARATORS]))
    employer = _with_whole_numbers(F.array(F.get_json_object(row, "$.employer_id")))
    in_broken_line = F.concat(words, F.transform(words, _as_employer))
    keys = F.when(reason == BROKEN_LINE, in_broken_line).otherwise(F.transform(employer, _as_employer))
    return F.when(row.isNotNull(), keys).otherwise(F.array())


def _with_whole_numbers(words: Column) -> Column:
    """Adds 17 for 17.0 or 1.7E1, as ids are spelled once they have been through a float."""
    floats = F.filter(words, lambda word: word.rlike(r"^\d+\.(0+|\d+E\d+)$"))
    return F.concat(words, F.transform(floats, lambda word: word.try_cast("decimal(38)").cast("string")))


def _as_employer(employer_id: Column) -> Column:
    return F.concat(F.lit(EMPLOYER_TAG), employer_id)
