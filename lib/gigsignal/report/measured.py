"""One model's metrics, on the split that says the most about new data."""

from dataclasses import dataclass

import pandas as pd

_SPLITS = ("forward", "test", "new", "validation", "train")
_RECENT = {"live": "since the last run", "latest": "that closed since the last run"}


@dataclass(frozen=True)
class Measured:
    split: str
    count: int
    """The pools or tasks in it."""
    rows: pd.DataFrame
    by_split: "Measured | None" = None
    """Beside a forward trial, which measures only accuracy: the published model's own figures."""

    @classmethod
    def of(cls, metrics: pd.DataFrame, unit: str) -> "Measured | None":
        """`unit` is the metric that counts what was measured: `pools` or `tasks`. None if nothing was."""
        counts = metrics[metrics.category.isna() & (metrics.metric == unit)].set_index("split").value
        split = next((split for split in _SPLITS if split in counts), None)
        if split is None:
            return None
        by_split = cls.of(metrics[metrics.split != split], unit) if split == "forward" else None
        return cls(split, int(counts[split]), metrics[metrics.split == split], by_split)

    @classmethod
    def recent(cls, metrics: pd.DataFrame, unit: str) -> "Measured | None":
        """What a run measured on outcomes that came after training: live if it can, and otherwise in hindsight."""
        counts = metrics[metrics.category.isna() & (metrics.metric == unit)].set_index("split").value
        split = next((split for split in _RECENT if split in counts), None)
        return cls(split, int(counts[split]), metrics[metrics.split == split]) if split else None

    def described(self, things: str) -> str:
        if self.split in _RECENT:
            return f"{self.count:,} {things} {_RECENT[self.split]}"
        if self.split == "forward":
            return f"the latest {self.count:,} {things}"
        return f"{self.count:,} {self.split} {things}"

    def by_model(self, metric: str) -> pd.DataFrame:
        """value, low and high over all categories, for each model that has the metric."""
        return self._overall[self._overall.metric == metric].set_index("model")[["value", "low", "high"]]

    def bins(self, model: str, prefix: str) -> pd.Series:
        """A metric that is stored as `<prefix>_00`, `<prefix>_01` and so on, in order."""
        rows = self._overall[(self._overall.model == model) & self._overall.metric.str.fullmatch(rf"{prefix}_\d+")]
        return rows.sort_values("metric").value.reset_index(drop=True)

    @property
    def _overall(self) -> pd.DataFrame:
        return self.rows[self.rows.category.isna()]
