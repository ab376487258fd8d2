"""The steps of `forget`, over the published tables and every run's work, and the account that it gives of them.

Each step erases only what a search has found. So a mistyped id costs no history, and a second `forget` finishes
whatever an interrupted one left.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from gigsignal.inputs.people import EMPLOYER_TAG
from gigsignal.lake.forget import PERSONAL, check_erased, erase_published, record, search
from gigsignal.lake.lake import Lake
from gigsignal.lake.location import OutputLocation
from gigsignal.pipeline.clean_stage import erase_clean_tables, own_clean_tables
from gigsignal.pipeline.workspace import Workspace
from gigsignal.spark import storage
from gigsignal.spark.delta import DeltaTables
from gigsignal.spark.delta_properties import STATISTICS


@dataclass
class Erasure:
    people: Collection[str]
    found: set[str] = field(default_factory=set)
    """Those whom a published or clean table named."""
    removed: dict[str, int] = field(default_factory=dict)
    """For each published table that named them in any version, how many of the published run's rows it lost."""
    notes: list[str] = field(default_factory=list)

    def lines(self) -> Iterator[str]:
        found_ids = {key.removeprefix(EMPLOYER_TAG) for key in self.found}
        if unknown := sorted({key.removeprefix(EMPLOYER_TAG) for key in self.people} - found_ids):
            yield f"No retained version of any table names {', '.join(unknown)}. Check that: ids are exact text."
        if rows := ", ".join(f"{count:,} from {name}" for name, count in self.removed.items() if count):
            yield f"Removed rows: {rows}. Any pool that lost a bid is renormalised."
        if self.removed:
            yield f"Old versions of {', '.join(self.removed)} are erased, so earlier runs can no longer be restored."
        elif self.found:
            yield "Only the clean tables named them, so earlier runs can still be restored."
        else:
            yield "Nothing was erased from any table, and earlier runs can still be restored."
        yield from self.notes
        yield "Each id is recorded, and later runs will leave it out."
        if self.found:
            yield (
                "What remains: their rows in your input, and their part in totals and in the models' parameters until "
                "the next `gigsignal run`."
            )


def erase_people(lake: Lake, people: Collection[str]) -> Erasure:
    spark, erasure = lake.delta.spark, Erasure(people)
    used = {lake.place.as_used_by(run.settings) for run in lake.runs}
    places = {lake.place, *used, *lake.place.with_noted_work_dirs()}
    by_work, by_clean_tables = {place.work: place for place in places}, {place.clean_tables: place for place in places}
    clean = {place: DeltaTables(spark, namespace) for namespace, place in by_clean_tables.items()}
    record(lake, people)
    naming = search(lake.delta, PERSONAL.values(), people)
    erasure.found.update(*naming.values())
    for tables in clean.values():
        if len(erasure.found) < len(people):
            erasure.found.update(*search(tables, own_clean_tables(tables), people).values())
    # The work goes first, and the clean tables after it, while a second `forget` would still find the people.
    for work, place in sorted(by_work.items()):
        erasure.notes += _erase_work(
            lake, place, everything=bool(erasure.found), was_used=any(other.work == work for other in used)
        )
    for place, tables in clean.items() if erasure.found else ():
        erase_clean_tables(spark, place)
        check_erased(tables, own_clean_tables(tables), people)
    if naming:
        erasure.removed = erase_published(lake, people, naming)
    else:
        lake.claim()  # A run that has already read their rows can then no longer publish them.
    for name in naming:
        if lake.delta.properties(name).get(STATISTICS) not in PERSONAL[name].statistics:
            erasure.notes.append(f"Delta's log of {name} may still name them, because {STATISTICS} was changed.")
    if any(key.startswith(EMPLOYER_TAG) for key in erasure.found):
        erasure.notes += _own_columns_of_posts(lake)
    return erasure


def _own_columns_of_posts(lake: Lake) -> Iterator[str]:
    stored = lake.delta.read("bid_features").columns if lake.delta.exists("bid_features") else []
    if columns := ", ".join(name for name in stored if name.startswith("posts_employer_")):
        yield (
            f"Their posts' values of {columns} remain in bid_features, without their id. The next run empties them, "
            "and they leave its old versions when VACUUM removes those."
        )


def _erase_work(lake: Lake, place: OutputLocation, *, everything: bool, was_used: bool) -> Iterator[str]:
    """Finished work comes from the clean tables. Other work may name anybody, and no run can use it, so it goes."""
    workspace = Workspace(lake.delta.spark, place.work)
    if everything:
        storage.remove(f"{place.files}/study/checkpoints")
    if not storage.exists(place.work):
        if was_used and place.work_dir:
            yield f"A run kept work files in {place.work}, which is not here. If they still exist, run `forget` there."
    elif everything:
        workspace.remove_all()
        yield f"The clean tables, and the work files in {place.work}, are erased."
    elif workspace.remove_unusable():
        yield f"The work files in {place.work} that no run can use, and that could not be searched, are removed."
