"""Where each table comes from and which of its columns are wanted. Needs no Spark, so that faults show at once."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.parquet as pq

from gigsignal.errors import InputError
from gigsignal.inputs.csv_file import CsvFile, plain_name
from gigsignal.inputs.locate import Files, find_table, list_files
from gigsignal.settings.input_tables import BIDS, INPUT_TABLES, InputTable
from gigsignal.settings.inputs import InputSource
from gigsignal.settings.root import Settings
from gigsignal.spark import storage


@dataclass(frozen=True)
class Plan:
    table: InputTable
    source: InputSource
    origin: str
    """What messages call the source."""
    files: Files | None = None
    csv_files: list[CsvFile] = field(default_factory=list)
    views: dict[str, "Plan"] = field(default_factory=dict)
    """The other inputs that its mappings read, by the name that they use."""

    @property
    def reads_only_files(self) -> bool:
        """False if a mapping has a subquery, which may read tables that are not among the files."""
        return bool(self.files) and not self.has_subquery

    @property
    def has_subquery(self) -> bool:
        return any("select" in str(text).lower() for text in self.source.columns.values())

    def match(self, found: Sequence[str]) -> dict[str, str]:
        """The source's spelling of each of our columns that is not mapped. Stops if a required one is missing."""
        matched = {}
        for name in self.table.names:
            spellings = [spelled for spelled in found if plain_name(spelled) == plain_name(name)]
            if name in self.source.columns or not spellings:
                continue
            if len(spellings) > 1:
                raise InputError(f"{self.origin} has the column {name} twice: {' and '.join(map(repr, spellings))}.")
            matched[name] = spellings[0]
        missing = [
            name for name in self.table.required if name not in matched and self.source.columns.get(name) is None
        ]
        if missing:
            raise InputError(
                f"{self.origin} has no column {' or '.join(missing)}. Its columns are: {', '.join(found)}. "
                f"If one goes by another name, add --set inputs.{self.table.name}.columns.{missing[0]}=ITS_NAME."
            )
        return matched

    def used(self, found: Sequence[str]) -> list[str]:
        """The source's columns that are ours by name, or that a mapping mentions."""
        matched, mentioned = self.match(found).values(), {name.lower() for name in self.mentioned()}
        return [name for name in found if name in matched or name.strip().lower() in mentioned]

    def mentioned(self) -> list[str]:
        expressions = [str(text).strip() for text in self.source.columns.values() if text is not None]
        return expressions + [word.strip("`") for text in expressions for word in re.findall(r"`[^`]+`|\w+", text)]

    @property
    def wanted(self) -> list[str]:
        """The names by which a CSV file's header is recognised."""
        return [*self.table.names, *self.mentioned()]

    def with_csv_headers(self, locations: Collection[str]) -> "Plan":
        files, has_rows = [], False
        for location in locations:
            system, path = storage.filesystem(location)
            with system.open(path, compression="infer") as content:
                files.append(CsvFile.inspect(content, location, self.source.encoding, self.wanted))
                has_rows = has_rows or not files[-1].is_empty(content)
        columns = [sorted(map(plain_name, replace(self, origin=file.location).used(file.header))) for file in files]
        for file, own in zip(files, columns, strict=True):
            if own != columns[0]:
                raise InputError(f"{file.location} and {files[0].location} are one table, but their columns differ.")
        if not has_rows:
            raise InputError(f"{self.origin} has no rows.")
        return replace(self, csv_files=files)

    def check_parquet_footer(self) -> None:
        files, path = storage.filesystem(self.origin)
        try:
            with files.open(path) as file:
                parquet = pq.ParquetFile(file)
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"Cannot read {self.origin}: {error}") from None
        self.match(parquet.schema_arrow.names)
        if not parquet.metadata.num_rows:
            raise InputError(f"{self.origin} has no rows.")


def plan_inputs(settings: Settings, given: Collection[str] = ()) -> dict[str, Plan]:
    """A plan for each table that exists. `given` names those that the caller passes as DataFrames."""
    if unknown := set(given) - set(INPUT_TABLES):
        raise InputError(f"There is no input table {', '.join(unknown)}. The tables are {', '.join(INPUT_TABLES)}.")
    plans = {}
    for name, declared in INPUT_TABLES.items():
        table = declared.with_numbers(settings.hiring.extra_features) if declared is BIDS else declared
        source = settings.inputs.source(name)
        if name in given:
            plans[name] = Plan(table, source, f"the {name} DataFrame")
        elif source.table or source.query:
            plans[name] = Plan(table, source, f"the table {source.table}" if source.table else f"inputs.{name}.query")
        elif location := source.path or (
            settings.input and find_table(storage.absolute(settings.input), name, source.also_named)
        ):
            files = list_files(storage.absolute(location))
            plan = Plan(table, source, files.location, files)
            if files.format == "parquet" and files.location in files.listing:
                plan.check_parquet_footer()
            plans[name] = plan.with_csv_headers(files.listing) if files.format == "csv" else plan
    if "bids" not in plans and "contracts" not in plans:
        where = f"{settings.input} holds neither" if settings.input else "Give --input, or set inputs.<table> for"
        raise InputError(f"{where} bids {'nor' if settings.input else 'or'} contracts: there is nothing to model.")
    views = {f"input_{name}": plan for name, plan in plans.items() if name not in given}
    return {
        name: replace(plan, views={view: views[view] for view in plan.mentioned() if view in views})
        for name, plan in plans.items()
    }


def input_bytes(plans: Mapping[str, Plan]) -> int | None:
    """The size of the input, if it is all files."""
    sizes = [plan.files.size for plan in plans.values() if plan.files]
    return sum(sizes) if plans and len(sizes) == len(plans) else None
