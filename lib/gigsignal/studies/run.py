"""Both papers' experiments, on the features and tasks of a run."""

import secrets
from collections.abc import Callable, Iterator, MutableMapping
from dataclasses import dataclass

import pandas as pd

from gigsignal.pipeline import console
from gigsignal.pipeline.feasibility import feasibility
from gigsignal.pipeline.run import Run
from gigsignal.report.files import write_study
from gigsignal.settings.group import SPLITS
from gigsignal.spark import storage
from gigsignal.spark.work import WorkFolder
from gigsignal.studies.hiring import run as hiring_study
from gigsignal.studies.reputation import run as reputation_study


@dataclass
class _Checkpoints(MutableMapping[str, bytes]):
    """A file for each finished piece of a study, written whole or not at all."""

    folder: str

    def __getitem__(self, key: str) -> bytes:
        if not storage.exists(f"{self.folder}/{key}"):
            raise KeyError(key)
        return storage.read_bytes(f"{self.folder}/{key}")

    def __setitem__(self, key: str, content: bytes) -> None:
        storage.write_bytes(f"{self.folder}/{key}", content)

    def __delitem__(self, key: str) -> None:
        storage.remove(f"{self.folder}/{key}")

    def __iter__(self) -> Iterator[str]:
        return iter(storage.children(self.folder))

    def __len__(self) -> int:
        return len(storage.children(self.folder))


def run_studies(run: Run, only: str | None) -> dict[str, pd.DataFrame]:
    settings, market, place = run.settings, run.clean(), run.lake.place
    kinds, notes = feasibility(market, settings)
    possible = [kind.name for kind in kinds]
    console.say(*notes)
    checkpoints, tables = _Checkpoints(f"{place.files}/study/checkpoints"), dict[str, pd.DataFrame]()
    if only == "hiring" or (not only and "hiring" in possible):
        dataset = run.model_stage("features")
        with console.stage("hiring study") as progress:
            sources = {split: dataset.source(split) for split in SPLITS}
            tables |= hiring_study.run_study(
                sources, dataset.design.attributes, settings.hiring, settings.seed, checkpoints, progress
            )
    if only == "reputation" or (not only and "reputation" in possible):

        def fill(work: WorkFolder, progress: Callable[[str], None]) -> None:
            tables.update(reputation_study.run_study(market, settings, work.store, checkpoints, progress))

        # It resumes from its checkpoints, so its work files are scratch.
        storage.remove(run.workspace.stage("reputation_study", secrets.token_hex(), fill).location)
    write_study(place, tables)
    console.say(f"The study is {place.files}/study/study.html, with a CSV file beside it for each table.")
    return tables
