"""Where each table comes from and which of its columns are wanted. Needs no Spark, so that faults show at once."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.parquet as pq

from gigsignal.errors import InputError
from gigsignal.inputs.csv_file import CsvFile, plain_name
from gigsignal.inputs.given import Frame
from gigsignal.inputs.json_file import check_holds_rows, read_head, spans_lines
from gigsignal.inputs.locate import Files, find_table, list_files
from gigsignal.inputs.subqueries import inputs_read
from gigsignal.settings.input_tables import INPUT_TABLES, InputTable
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
    also_read: list[str] = field(default_factory=list)
    """As a view: the names that other tables' subqueries mention."""
    json_spans_lines: bool = False
    given: Frame | None = field(default=None, compare=False)
    """The caller's DataFrame, if that is the source."""
    notes: list[str] = field(default_factory=list)

    @property
    def expressions(self) -> list[str]:
        """The SQL of its mappings, and of `where`."""
        return [str(text).strip() for text in (*self.source.columns.values(), self.source.where) if text is not None]

    @property
    def reads_only_files(self) -> bool:
        """False if a mapping has a subquery, which may read tables that are not among the files."""
        return bool(self.files) and not self.has_subquery

    @property
    def has_subquery(self) -> bool:
        return any("select" in text.lower() for text in self.expressions)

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
        words = [word.strip("`") for text in self.expressions for word in re.findall(r"`[^`]+`|\w+", text)]
        return self.expressions + words

    @property
    def wanted(self) -> list[str]:
        """The names by which a CSV file's header is recognised."""
        return [*self.table.names, *self.mentioned()]

    def with_csv_headers(self, locations: Collection[str]) -> "Plan":
        files, has_rows, source = [], False, self.source
        for location in locations:
            system, path = storage.filesystem(location)
            with system.open(path, compression="infer") as content:
                try:
                    files.append(CsvFile.inspect(content, location, source.encoding, self.wanted, source.header))
                except InputError as error:
                    raise InputError(str(error).replace("inputs.<table>", f"inputs.{self.table.name}")) from None
                has_rows = has_rows or not files[-1].is_empty(content)
        columns = [sorted(map(plain_name, replace(self, origin=file.location).used(file.header))) for file in files]
        for file, own in zip(files, columns, strict=True):
            if own != columns[0]:
                raise InputError(f"{file.location} and {files[0].location} are one table, but their columns differ.")
        if not has_rows:
            raise InputError(f"{self.origin} has no rows.")
        return replace(self, csv_files=files)

    def with_json_layout(self, location: str) -> "Plan":
        system, path = storage.filesystem(location)
        try:
            with system.open(path, compression="infer") as content:
                head = read_head(content)
        except (OSError, EOFError) as error:
            raise InputError(f"Cannot read {location}: {error}") from None
        if not self.source.records:
            check_holds_rows(head, location, self.table.name, self.wanted)
        return replace(self, json_spans_lines=spans_lines(head))

    def with_views(self, plans: Mapping[str, "Plan"]) -> "Plan":
        """Links it to the inputs that its subqueries read. A column that needs an absent one is dropped."""
        columns, notes = dict(self.source.columns), []
        for name, text in [*columns.items(), ("where", self.source.where)]:
            if absent := [table for table in inputs_read(str(text)) if table not in plans]:
                cause = f"it reads input_{absent[0]}, and there is no {absent[0]} table"
                if name == "where" or name in self.table.required:
                    raise InputError(f"{self.origin}: {name} cannot be worked out, because {cause}.")
                columns[name] = None
                notes.append(f"{self.table.name}.{name} is dropped: {cause}.")
        plan = replace(self, source=self.source.model_copy(update={"columns": columns}), notes=notes)
        return replace(plan, views={f"input_{name}": plans[name] for name in inputs_read(" ".join(plan.expressions))})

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


def plan_inputs(settings: Settings, given: Mapping[str, Frame] | None = None) -> dict[str, Plan]:
    """A plan for each table that exists. `given` holds those that the caller passes as DataFrames."""
    given = {name: frame for name, frame in (given or {}).items() if frame is not None}
    if unknown := set(given) - set(INPUT_TABLES):
        raise InputError(f"There is no input table {', '.join(unknown)}. The tables are {', '.join(INPUT_TABLES)}.")
    plans = {}
    for name, declared in INPUT_TABLES.items():
        table = declared.with_columns({column.name: column.kind for column in settings.hiring.own_columns(name)})
        source = settings.inputs.source(name)
        if name in given:
            plans[name] = Plan(table, source, f"the {name} DataFrame", given=given[name])
        elif source.table or source.query:
            plans[name] = Plan(table, source, f"the table {source.table}" if source.table else f"inputs.{name}.query")
        elif location := source.path or (
            settings.input and find_table(storage.absolute(settings.input), name, source.also_named)
        ):
            files = list_files(storage.absolute(location))
            plan = Plan(table, source, files.location, files)
            if files.format == "parquet" and files.location in files.listing:
                plan.check_parquet_footer()
            if files.format == "json":
                plan = plan.with_json_layout(next(iter(files.listing)))
            plans[name] = plan.with_csv_headers(files.listing) if files.format == "csv" else plan
    if "bids" not in plans and "contracts" not in plans:
        where = f"{settings.input} holds neither" if settings.input else "Give --input, or set inputs.<table> for"
        raise InputError(f"{where} bids {'nor' if settings.input else 'or'} contracts: there is nothing to model.")
    for column in settings.hiring.own_columns():
        if column.table not in plans and column.table != "bids":
            raise InputError(f"The settings list the column {column.attribute}, and there is no {column.table} table.")
    # Every reader defines a view under the same name, so all must give it the same columns.
    mentioned = [name for plan in plans.values() if plan.has_subquery for name in plan.mentioned()]
    views = {name: replace(plan, also_read=mentioned) for name, plan in plans.items()}
    return {name: plan.with_views(views) for name, plan in plans.items()}


def input_bytes(plans: Mapping[str, Plan]) -> int | None:
    """The size of the input, if it is all files."""
    sizes = [plan.files.size for plan in plans.values() if plan.files]
    return sum(sizes) if plans and len(sizes) == len(plans) else None
