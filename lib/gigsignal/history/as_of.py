"""What an employer could know of each bidder, for a bucket of whole contractors."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from gigsignal.history import formulas
from gigsignal.history.columns import Topics, codes, numbers, pair, skill_topics, times
from gigsignal.history.fading import FadingSums
from gigsignal.history.formulas import RECENT_DAYS, YEAR_DAYS
from gigsignal.history.ledger import NEVER, UNKNOWN, Ledger
from gigsignal.history.profiles import BID_TIME, Profiles
from gigsignal.numerics.time_units import DAY


class Bidders:
    """Bids, with the contracts and profile versions of everyone who made them.

    A bid's history is what had ended or been rated strictly before its `BID_TIME`, never its own post's contract,
    and the outcomes of the bidder's other pools that were known by then. Where `bids` are only some of their bids,
    `entered` gives them all.
    """

    def __init__(
        self, bids: pa.Table, contracts: pa.Table, profiles: pa.Table, entered: pa.Table | None = None
    ) -> None:
        # Contracts are sorted so that sums round the same way, whatever order the rows came in.
        self.contracts = contracts.sort_by("post_id")
        others = bids[:0] if entered is None else entered
        bidder, self._worker, entrant = codes(*(rows["contractor_id"] for rows in (bids, self.contracts, others)))
        # With each bidder's bids together and in time, every later step reads memory in order.
        time = times(bids[BID_TIME], UNKNOWN)
        order = np.lexsort((time, bidder))
        self.bids, self._bidder, self._time = bids.take(order), bidder[order], time[order]
        bids, self.profiles = self.bids, Profiles(self.bids, profiles)
        self._asked, self._worked, self._listed, entered_in = skill_topics(
            bids["post_skills"], self.contracts["post_skills"], profiles["skills"], others["post_skills"]
        )
        self._entered, self._entrant, self._entered_in = (
            (bids, self._bidder, self._asked) if entered is None else (entered, entrant, entered_in)
        )
        self._ended, self._rated = (times(self.contracts[name], NEVER) for name in ("ended_at", "rated_at"))
        bid_on, worked_on = codes(bids["post_id"], self.contracts["post_id"])
        self.own_contract = pd.Index(pair(self._worker, worked_on)).get_indexer(pair(self._bidder, bid_on))
        """The row of the contract that came of each bid, or -1."""

    def of_own_contract(self, name: str) -> pa.ChunkedArray:
        return self.contracts[name].take(pa.array(self.own_contract, mask=self.own_contract < 0))

    def attributes(self) -> dict[str, np.ndarray]:
        """Every attribute that comes from a profile or a history. NaN where there is no value."""
        with np.errstate(invalid="ignore"):
            history = dict([*self._jobs(), *self._reviews(), *self._experience(), *self._track_record()])
            history |= self._fading_ratings(history["overall_reputation"])
        for values in history.values():
            values[self._time == UNKNOWN] = np.nan
        return history | dict(self._profile())

    def _profile(self) -> Iterator[tuple[str, np.ndarray]]:
        for name in ("membership", "verification"):
            yield name, numbers(self.profiles.column(name))
        profile = self.profiles.row
        wanted = pd.Index(pair(profile[self._asked.row], self._asked.code))
        match = self._asked.share(wanted.isin(pair(self._listed.row, self._listed.code)))
        yield "profile_skill_match", np.where(profile < 0, np.nan, match)

    def _jobs(self) -> Iterator[tuple[str, np.ndarray]]:
        return formulas.job_attributes(self._totals(formulas.job_facts(self.contracts), self._ended))

    def _reviews(self) -> Iterator[tuple[str, np.ndarray]]:
        return formulas.review_attributes(self._totals(formulas.review_facts(self.contracts), self._rated))

    def _experience(self) -> Iterator[tuple[str, np.ndarray]]:
        category = codes(self.bids["post_category"], self.contracts["post_category"])
        (earned,) = self._totals([np.nan_to_num(numbers(self.contracts["amount"]))], self._ended, category)
        yield "earning_score", formulas.earning_score(earned)

        employer = codes(self.bids["post_employer_id"], self.contracts["post_employer_id"])
        (rehires,) = self._totals([np.ones(len(self.contracts))], self._ended, employer)
        yield "rehires", np.where(employer[0] < 0, np.nan, rehires)

        asked, worked = self._asked, self._worked
        uses = Ledger(pair(self._worker[worked.row], worked.code), self._ended[worked.row]).totals(
            np.ones((1, len(worked.row))), pair(self._bidder[asked.row], asked.code), self._time[asked.row]
        )
        elsewhere = uses[0] > self._sees_own(self._ended)[asked.row]
        yield "history_skill_match", asked.share(elsewhere)

    def _track_record(self) -> Iterator[tuple[str, np.ndarray]]:
        """A pool is never decided before its last bid, so no bid sees its own."""
        entered = self._entered
        decided, hired = times(entered["pool_decided_at"], NEVER), numbers(entered["hired"]) == 1
        chance = numbers(entered["pool_hires"]) / numbers(entered["pool_size"])
        outcomes = np.column_stack([hired, chance, np.ones(len(hired))])
        earlier = FadingSums(self._entrant, decided, outcomes, self._bidder, self._time)
        ever, recent = earlier.within(
            Topics.one_each(0 * self._entrant), Topics.one_each(0 * self._bidder), [np.inf, RECENT_DAYS]
        )
        yield "pools_entered", ever[2]
        records = {"hire_record": ever, "recent_hire_record": recent}
        scopes = {
            "category": self._as_topics("post_category"),
            "skill": (self._entered_in, self._asked),
            "skill_set": self._as_topics("post_skills"),
        }
        for name, (recorded, asked) in scopes.items():
            records[f"{name}_hire_record"] = earlier.within(recorded, asked, [YEAR_DAYS])[0]
        for name, (hires, expected, _) in records.items():
            yield name, formulas.hire_record(hires, expected)

        latest = Ledger(self._entrant[hired], decided[hired]).latest(self._bidder, self._time)
        waited = (self._time - np.append(decided[hired], 0)[latest]) / DAY
        yield "days_since_hire", np.where(latest < 0, np.nan, waited)

    def _as_topics(self, name: str) -> tuple[Topics, Topics]:
        """A column's values, of the pools that were entered and of the bids."""
        columns = [self.bids[name]] if self._entered is self.bids else [self._entered[name], self.bids[name]]
        topics = [Topics.one_each(own) for own in codes(*columns)]
        return topics[0], topics[-1]

    def _fading_ratings(self, overall: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        rating = numbers(self.contracts["rating"])
        given = np.column_stack([np.nan_to_num(rating), ~np.isnan(rating)])
        earlier = FadingSums(self._worker, self._rated, given, self._bidder, self._time)
        worked_in, bid_in = codes(self.contracts["post_category"], self.bids["post_category"])
        scopes = {
            "recent_rating": (Topics.one_each(0 * worked_in), Topics.one_each(0 * bid_in), RECENT_DAYS),
            "category_rating": (Topics.one_each(worked_in), Topics.one_each(bid_in), YEAR_DAYS),
            "skill_rating": (self._worked, self._asked, YEAR_DAYS),
        }
        for name, (recorded, asked, days) in scopes.items():
            sums = earlier.within(recorded, asked, [days])[0]
            # A bid's own contract has all of the bid's topics.
            sees_own = self._sees_own(self._rated) & (np.diff(asked.bounds) > 0)
            own = self.own_contract[sees_own]
            sums[:, sees_own] -= given[own].T * np.exp((self._rated[own] - self._time[sees_own]) / (days * DAY))
            yield name, formulas.fading_rating(sums[0], sums[1], overall)

    def _totals(
        self, facts: list[np.ndarray], known_at: np.ndarray, within: list[np.ndarray] | None = None
    ) -> np.ndarray:
        """Sums [facts, bids] over each bidder's earlier contracts: all, or those that share a code with the bid."""
        bidder, worker = self._bidder, self._worker
        if within:
            bidder, worker = pair(bidder, within[0]), pair(worker, within[1])
        values = np.array(facts, dtype=float)
        totals = Ledger(worker, known_at).totals(values, bidder, self._time)
        sees_own = self._sees_own(known_at)
        totals[:, sees_own] -= values[:, self.own_contract[sees_own]]
        return totals

    def _sees_own(self, known_at: np.ndarray) -> np.ndarray:
        """Which bids are dated after their own contract. That happens when an export holds their last edit's time."""
        return np.append(known_at, NEVER)[self.own_contract] < self._time
