"""A small, awkward market, and its bids' attributes straight from their definitions."""

import math
import random
from datetime import UTC, datetime, timedelta
from operator import itemgetter
from statistics import geometric_mean, mean

from gigsignal.settings.input_tables import SUB_RATINGS

OPEN_DAYS = 3


def draw_market(seed, first_post=0, posts=150, first_day=0):
    """Small and awkward: few days, so times tie, with gaps in every column and bids dated after their own contract."""
    lot = random.Random(seed)

    def maybe(value):
        return value if lot.random() > 0.15 else None

    def day():
        return datetime(2024, 1, 1, 12, tzinfo=UTC) + timedelta(first_day + lot.randrange(20))

    def skills():
        return "|".join(lot.sample("abcde", lot.randrange(4)))

    market = {"posts": [], "bids": [], "contracts": [], "contractors": []}
    for post_id in map(str, range(first_post, first_post + posts)):
        post = {"employer_id": maybe(lot.choice("uvwxyz")), "employer_country": maybe(lot.choice(["US", "NA"]))}
        post |= {"category": maybe(lot.choice("pq")), "posted_at": maybe(day()), "skills": skills()}
        post |= {"urgency": maybe(lot.random()), "plan": maybe(lot.choice(["Gold", "gold ", "a=b; `c`"]))}
        market["posts"].append(post | {"post_id": post_id, "budget_min": maybe(lot.choice([0.0, 10.0, 30.0]))})
        hires = lot.choice([0, 1, 1, 1, 1, 2])
        for place, contractor_id in enumerate(lot.sample([f"c{n}" for n in range(25)], lot.randint(1, 5))):
            key = {"post_id": post_id, "contractor_id": contractor_id}
            bid = {"hired": place < hires, "bid_at": maybe(day()), "invited": maybe(float(lot.random() < 0.3))}
            bid |= {"words": maybe(lot.random()), "channel": maybe(float(lot.choice([1, 2])))}
            market["bids"].append(key | bid | {name: maybe(lot.uniform(1, 99)) for name in ("price", "period_days")})
            if place == 0 or lot.random() < 0.1:
                ended, rated = (max(day(), post["posted_at"] or day()) for _ in range(2))
                contract = {"ended_at": maybe(ended), "rated_at": rated if lot.random() < 0.5 else None}
                contract |= {name: maybe(lot.uniform(0, 5)) for name in ("rating", *SUB_RATINGS)}
                contract |= {name: maybe(float(lot.random() < 0.7)) for name in ("completed", "on_time", "on_budget")}
                market["contracts"].append(key | contract | {"amount": maybe(lot.choice([5.0, 300.0, 30_000.0]))})
    for number in range(23):
        for valid_from in sorted({day(), day()}) + [None] * (number % 2 * (first_day == 0)):
            profile = {"country": maybe(lot.choice(["US", "NA", "IN"])), "skills": skills(), "valid_from": valid_from}
            profile |= {"membership": maybe(float(lot.randint(1, 6))), "verification": lot.random()}
            profile |= {"rating": lot.random(), "level": "rare" if number == 0 else lot.choice("AB")}
            market["contractors"].append(profile | {"contractor_id": f"c{number}"})
    return market


def naive_outcomes(market):
    """For each post, its bids and when its outcome counts as known."""
    outcomes = {}
    for post in market["posts"]:
        bids = [bid for bid in market["bids"] if bid["post_id"] == post["post_id"]]
        last_bid = max(filter(None, [bid["bid_at"] or post["posted_at"] for bid in bids]), default=None)
        ends = [row["ended_at"] for row in market["contracts"] if row["post_id"] == post["post_id"]]
        hires = sum(bid["hired"] for bid in bids)
        settled = last_bid and max(last_bid, post["posted_at"] or last_bid) + timedelta(OPEN_DAYS)
        known = min(filter(None, [settled, *ends * hires]), default=None)
        known = known and max(known, last_bid or known)
        outcomes[post["post_id"]] = post | {"chance": hires / len(bids), "known_at": known, "settled_at": settled}
    return outcomes


def naive_track_record(market, posts, bid, now, reviews):
    post = posts[bid["post_id"]]
    earlier = [row | posts[row["post_id"]] for row in market["bids"] if row["contractor_id"] == bid["contractor_id"]]
    earlier = [row for row in earlier if row["known_at"] and row["known_at"] < now]
    wanted = set(post["skills"].split("|")) - {""}
    likeness = {
        "": lambda row: 1,
        "category": lambda row: row["category"] == post["category"],
        "skill": lambda row: len(wanted & set(row["skills"].split("|"))) / max(len(wanted), 1),
        "skill_set": lambda row: wanted == set(row["skills"].split("|")) - {""},
    }

    def faded(rows, value, time, scope, days):
        return sum(
            value(row) * likeness[scope](row) * math.exp((time(row) - now) / timedelta(1) / days) for row in rows
        )

    def record(*within):
        hires, chance = (
            faded(earlier, itemgetter(name), itemgetter("known_at"), *within) for name in ("hired", "chance")
        )
        return math.log((hires + 1) / (chance + 1))

    def rating(*within):
        values = itemgetter("rating"), lambda row: 1
        total, count = (
            faded(reviews, value, lambda row: row["rated_at"] or row["ended_at"], *within) for value in values
        )
        return (total + mean(row["rating"] for row in reviews) / 2) / (count + 0.5) if reviews else None

    waits = [(now - row["known_at"]) / timedelta(1) for row in earlier if row["hired"]]
    return {
        "hire_record": record("", math.inf),
        "recent_hire_record": record("", 90),
        **{f"{scope}_hire_record": record(scope, 365) for scope in ("category", "skill", "skill_set")},
        "pools_entered": len(earlier),
        "days_since_hire": min(waits, default=None),
        "recent_rating": rating("", 90),
        **{f"{scope}_rating": rating(scope, 365) for scope in ("category", "skill")},
    }


def naive_attributes(market, posts, bid):
    """One bid's attributes, but for country match, straight from their definitions. Also the bidder's country."""
    post, now = posts[bid["post_id"]], bid["bid_at"] or posts[bid["post_id"]]["posted_at"]
    wanted = set(post["skills"].split("|")) - {""}

    def average(rows, name):
        return mean([row[name] for row in rows if row[name] is not None] or [math.nan])

    def match(*skill_sets):
        return len(wanted & set("|".join(skill_sets).split("|"))) / len(wanted) if wanted else None

    found = {name: bid[name] for name in ("price", "period_days", "invited")}
    if bid["bid_at"] and post["posted_at"]:
        found["hours_after_post"] = (bid["bid_at"] - post["posted_at"]) / timedelta(hours=1)
    if bid["price"] and post["budget_min"]:
        found["price_budget"] = (bid["price"] - post["budget_min"]) / post["budget_min"]
    versions = [row for row in market["contractors"] if row["contractor_id"] == bid["contractor_id"]]
    if versions := [row for row in versions if not row["valid_from"] or (now and row["valid_from"] <= now)]:
        profile = max(versions, key=lambda row: row["valid_from"].timestamp() if row["valid_from"] else 0)
        found |= {name: profile[name] for name in ("membership", "verification", "country")}
        found |= {"contractors_rating": profile["rating"], "contractors_level": profile["level"].lower()}
        found["profile_skill_match"] = match(profile["skills"])
        if profile["country"] and post["employer_country"]:
            found["same_country"] = float(profile["country"] == post["employer_country"])
    if now is None:
        return found
    own = [row | posts[row["post_id"]] for row in market["contracts"] if row["contractor_id"] == bid["contractor_id"]]
    own = [row for row in own if row["post_id"] != bid["post_id"]]
    ended = [row for row in own if row["ended_at"] and row["ended_at"] < now]
    rated = [row for row in own if (row["rated_at"] or row["ended_at"] or now) < now]
    delivered, reviews = [row for row in ended if row["completed"] != 0], [row for row in rated if row["rating"]]
    earned = sum(row["amount"] or 0 for row in ended if row["category"] == post["category"])
    typical = geometric_mean(row["amount"] for row in market["contracts"] if row["amount"])
    return found | {
        **naive_track_record(market, posts, bid, now, reviews),
        "earning_score": min(10, math.log1p(100 * earned / typical)),
        "on_time_rate": average(delivered, "on_time"),
        "on_budget_rate": average(delivered, "on_budget"),
        "job_count": len(ended),
        "completed_job_count": sum(row["completed"] == 1 for row in ended),
        "completion_rate": average(ended, "completed"),
        "uncompleted_job_count": sum(row["completed"] == 0 for row in ended),
        **{name: average(rated, name) for name in SUB_RATINGS},
        "overall_reputation": average(rated, "rating"),
        "review_count": len(reviews),
        "uncompleted_review_count": sum(row["completed"] == 0 for row in reviews),
        "history_skill_match": match(*(row["skills"] for row in ended)),
        "rehires": post["employer_id"] and sum(row["employer_id"] == post["employer_id"] for row in ended),
    }
