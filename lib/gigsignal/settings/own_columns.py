"""A marketplace's own columns, which `hiring.extra_features` and `hiring.categorical_features` list."""

from dataclasses import dataclass

from gigsignal.settings.attributes import RESERVED_NAMES
from gigsignal.settings.input_tables import INPUT_TABLES, ColumnKind

_TABLES = ("bids", "posts", "contractors")


@dataclass(frozen=True)
class OwnColumn:
    table: str
    name: str
    kind: ColumnKind

    @classmethod
    def listed_as(cls, text: str, kind: ColumnKind) -> "OwnColumn":
        """From `NAME`, which is a column of bids, or from `TABLE.NAME`."""
        table, dot, name = text.partition(".")
        return cls(table, name, kind) if dot and table in _TABLES else cls("bids", text, kind)

    @classmethod
    def behind(cls, attribute: str) -> "OwnColumn":
        """The column that one of a model's attributes comes from. A label's attribute is named `COLUMN=LABEL`."""
        column, is_label, _ = attribute.partition("=")
        return cls.listed_as(column, ColumnKind.LABEL if is_label else ColumnKind.NUMBER)

    @property
    def is_label(self) -> bool:
        return self.kind is ColumnKind.LABEL

    @property
    def attribute(self) -> str:
        """Its name in `explain`, `coefficients` and `hiring.exclude_features`."""
        return self.name if self.table == "bids" else f"{self.table}.{self.name}"

    @property
    def feature(self) -> str:
        """Its column in `bid_features`."""
        return self.attribute.replace(".", "_")

    def problem(self, taken: set[str]) -> str | None:
        """Why it cannot be listed, if it cannot. `taken` holds the earlier ones' `feature`, in lower case."""
        setting = f"hiring.{'categorical' if self.is_label else 'extra'}_features"
        if not (self.name.isidentifier() and self.name.isascii()) or self.name.startswith("_"):
            return (
                f"{setting}: '{self.name}' must be letters, digits and underscores, starting with a letter, after any "
                f"'posts.' or 'contractors.'. Map the column to such a name in inputs.{self.table}.columns."
            )
        declared = INPUT_TABLES[self.table].columns.get(self.name.lower())
        is_known_number = declared and declared.is_numeric and not self.is_label and self.name.islower()
        if self.feature.lower() in taken | RESERVED_NAMES or (declared and not is_known_number):
            return f"{setting}: the name {self.attribute} is taken. Map the column to another one."
        return None
