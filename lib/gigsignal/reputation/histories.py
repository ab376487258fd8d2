"""Each contractor's contracts in the order in which they were rated, and the HMM inputs made from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from gigsignal.history.ledger import Ledger
from gigsignal.reputation.arrays import Scaler
from gigsignal.reputation.competencies import Norms
from gigsignal.reputation.context import Calendar
from gigsignal.reputation.hmm.sequences import Sequences
from gigsignal.reputation.scans import running_sums

_DRIFT_HALF_LIFE_DAYS = 90
LENIENCY_PRIOR_COUNT = 3.0


class Histories:
    """Arrays with a row per contract. Everything in a row was known at the moment of its rating."""

    def __init__(self, contracts: pd.DataFrame, norms: Norms, calendar: Calendar) -> None:
        self.contracts = contracts = contracts.sort_values(["contractor_id", "rated", "post_id"], ignore_index=True)
        self.norms, self.calendar = norms, calendar
        self.contractors = pd.factorize(contracts.contractor_id)[0]
        self.first = np.diff(self.contractors, prepend=-1) > 0
        self.last = np.flatnonzero(np.roll(self.first, -1))
        self.rated, self.ratings = contracts.rated.to_numpy(), contracts.rating.to_numpy()
        self.gaps = np.diff(self.rated, prepend=0) * ~self.first
        self.weights = contracts[[f"weight_{d}" for d in range(norms.competencies)]].to_numpy().clip(0, 1)
        self.standard, self.residual = norms.standardised(self.ratings), contracts.residual.to_numpy()

        level, peers = calendar.level(_DRIFT_HALF_LIFE_DAYS), contracts.peers.to_numpy()
        self.drift = (level.at(self.rated) * self.weights).sum(axis=1)
        drift_of_peers = (level.at(contracts.peer_time.to_numpy()) * self.weights).sum(axis=1)
        self.leniency = (contracts.peer_total.to_numpy() - peers * drift_of_peers) / (peers + LENIENCY_PRIOR_COUNT)
        self.adjusted = self.residual - self.drift - self.leniency

    def __len__(self) -> int:
        return len(self.contracts)

    @cached_property
    def earlier(self) -> np.ndarray:
        """[contracts]: the contractor's last row that each contract's prediction may use, or -1."""
        return self._last_before(self.contracts.cutoff.to_numpy())

    @cached_property
    def idle_before(self) -> np.ndarray:
        """[contracts]: the time from that row's rating to the contract's cutoff, or 0."""
        return (self.contracts.cutoff.to_numpy() - self.rated[self.earlier]) * (self.earlier >= 0)

    def _last_before(self, times: np.ndarray) -> np.ndarray:
        return Ledger(self.contractors, self.rated).latest(self.contractors, times)

    def sums(self, values: np.ndarray, keep: float | np.ndarray = 1.0) -> np.ndarray:
        """[contracts, columns]: each contractor's running sums, multiplied by `keep` before each new contract."""
        return running_sums(values[:, None] if values.ndim == 1 else values, self.first, keep)

    def means(self, values: np.ndarray, keep: float | np.ndarray, prior: float = 1.0) -> np.ndarray:
        """[contracts, columns]: decayed means so far, shrunk toward 0 by `prior` contracts."""
        return self.sums(values, keep) / (self.sums(np.ones(len(self)), keep) + prior)

    def competency_means(self, values: np.ndarray, keep: float, prior: float = 1.0) -> np.ndarray:
        """[contracts, competencies]: like `means`, but a contract counts, and decays earlier ones, by its weight."""
        kept = keep**self.weights
        return self.sums(values[:, None] * self.weights, kept) / (self.sums(self.weights, kept) + prior)

    @cached_property
    def counts(self) -> np.ndarray:
        return self.sums(np.ones(len(self)))

    def earlier_ratings(self) -> tuple[np.ndarray, np.ndarray]:
        """Counts and sums the contractor's other ratings that came strictly before each contract's end."""
        rows = self._last_before(np.minimum(self.contracts.ended.to_numpy(), self.rated))
        return self.counts[rows, 0] * (rows >= 0), self.sums(self.ratings)[rows, 0] * (rows >= 0)

    @cached_property
    def z(self) -> np.ndarray:
        """[competencies, contracts, signals]: what drives the transition after a contract."""
        earned = np.log1p(self.sums(self.contracts.amount.fillna(0).clip(lower=0).to_numpy()))
        shared = np.c_[self.means(self.adjusted, 0.9, 2), np.log(self.counts), earned]
        return np.stack([np.c_[own, shared] for own in self.competency_means(self.adjusted, 0.9, 2).T])

    @cached_property
    def x(self) -> np.ndarray:
        """[contracts, covariates]: the circumstances of a contract, which move its rating but are not expertise."""
        given = self.contracts[["invited", "log_price_budget", "employer_rating"]].to_numpy(dtype=float)
        return np.c_[self.standard - self.adjusted, np.log1p(self.contracts.rehires), given]


@dataclass(frozen=True)
class HmmScalers:
    """Standardises the HMMs' inputs Z and X. Columns that the training contracts lacked are left out."""

    z: Scaler
    x: Scaler

    @classmethod
    def fit(cls, histories: Histories) -> "HmmScalers":
        return cls(Scaler.fit(np.concatenate(histories.z)), Scaler.fit(histories.x))

    def sequences(self, histories: Histories, competency: int) -> Sequences:
        return Sequences(
            histories.ratings,
            np.diff(histories.last, prepend=-1),
            histories.weights[:, competency],
            self.z.varying(histories.z[competency]),
            self.x.varying(histories.x),
        )

    def training_sequences(self, histories: Histories, competency: int) -> Sequences:
        """Like `sequences`, but without the contracts of weight 0, which do not affect the likelihood."""
        sequences = self.sequences(histories, competency)
        kept = sequences.weights > 0
        if not kept.any():
            return sequences
        lengths = np.unique(histories.contractors[kept], return_counts=True)[1]
        return Sequences(
            sequences.ratings[kept], lengths, *(a[kept] for a in (sequences.weights, sequences.z, sequences.x))
        )
