"""The paper's sample, contractors with two or more rated contracts, with its Z and X and its Table 1."""

from dataclasses import replace

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from gigsignal.errors import InputError
from gigsignal.inputs.market import Market
from gigsignal.reputation.contracts import rated_contracts, sample_contractors
from gigsignal.spark.work import Store

Z = ["current_reputation", "money_earned", "completed_jobs", "hiring_rate"]
X = ["invited", "relative_bid", "buyer_reputation", "rehires"]


def sample_market(market: Market, limit: int, seed: int, store: Store) -> Market:
    """The market with only the sampled contractors' contracts, bids and profiles."""
    everything = Window.partitionBy("contractor_id")
    rated = rated_contracts(market).select("post_id", "contractor_id", F.unix_micros("rated_at").alias("rated"))
    rated = rated.withColumn("ratings", F.count("*").over(everything)).where("ratings > 1")
    kept = sample_contractors(rated, limit, seed).withColumn("ratings", F.count("*").over(everything))
    kept = store(kept.where("ratings > 1").select("post_id", "contractor_id", F.lit(True).alias("kept")), "study_keys")
    if kept.isEmpty():
        raise InputError("The reputation study needs contractors with two or more rated contracts, and there are none.")
    people = F.broadcast(kept.select("contractor_id").distinct())
    contracts = market.contracts.join(people, "contractor_id", "left_semi")
    contracts = contracts.join(kept, ["post_id", "contractor_id"], "left").where("kept OR rating IS NULL")
    return replace(
        market,
        contracts=store(contracts.drop("kept"), "study_contracts"),
        bids=store(market.bids.join(people, "contractor_id", "left_semi"), "study_bids"),
        contractors=market.contractors.join(people, "contractor_id", "left_semi"),
    )


def collect_contracts(sample: Market, predictions: DataFrame, scale: tuple[float, float]) -> pd.DataFrame:
    """A row per contract, by contractor and time: the default model's `predictions`, Z and X. Ratings are on [0, 1]."""
    keys = ["post_id", "contractor_id"]
    posts = sample.posts.select("post_id", "skills", "employer_id", "employer_rating", "price_type")
    contracts: pd.DataFrame = (
        _with_totals(sample)
        .join(predictions, keys, "inner")
        .join(posts, "post_id", "inner")
        .join(sample.bids.select(*keys, "price", F.col("invited").cast("double")), keys, "left")
        .withColumn("ended", F.coalesce(F.unix_micros("ended_at"), "rated"))
        .drop("ended_at")
        .toPandas()
    )
    contracts = contracts.sort_values(["contractor_id", "rated", "post_id"], ignore_index=True)
    for name in ("rating", "expected_rating", "running_mean", "bayesian_average", "employer_rating"):
        contracts[name] = (contracts[name].astype(float) - scale[0]) / (scale[1] - scale[0])
    ratings, price_type = contracts.groupby("contractor_id").rating, contracts.price_type.fillna("")
    # Hourly and fixed prices are never compared, so a bid is measured against the usual one of its kind.
    usual_price = contracts.price.where(contracts.split != "test").groupby(price_type).transform("median")
    return contracts.assign(
        current_reputation=ratings.cumsum() / (ratings.cumcount() + 1),
        relative_bid=(contracts.price / usual_price).replace(np.inf, np.nan),
        buyer_reputation=contracts.employer_rating,
        rehires=contracts.groupby(["contractor_id", "employer_id"]).cumcount(),
    )


def _with_totals(sample: Market) -> DataFrame:
    """The contractor's earnings, jobs and hiring rate when each contract was rated. A hire counts once it ends."""
    keys = ["post_id", "contractor_id"]
    bids = sample.bids.join(sample.posts.select("post_id", "posted_at"), "post_id", "inner")
    applications = bids.selectExpr("contractor_id", "coalesce(bid_at, posted_at) AS time", "1 AS applied")
    endings = sample.contracts.join(sample.bids.select(*keys, "hired"), keys, "left").selectExpr(
        "contractor_id", "ended_at AS time", "amount", "int(coalesce(completed, true)) AS job", "int(hired) AS hire"
    )
    events = rated_contracts(sample).select(*keys, F.col("rated_at").alias("time"))
    for others in (applications, endings):
        events = events.unionByName(others.where("time IS NOT NULL"), allowMissingColumns=True)
    so_far = Window.partitionBy("contractor_id").orderBy("time").rangeBetween(Window.unboundedPreceding, 0)
    totals = events.select(
        *keys,
        F.unix_micros("time").alias("rated"),
        F.round(F.sum("amount").over(so_far), 4).alias("money_earned"),
        F.sum("job").over(so_far).cast("double").alias("completed_jobs"),
        F.try_divide(F.sum("hire").over(so_far), F.sum("applied").over(so_far)).alias("hiring_rate"),
    )
    return totals.where("post_id IS NOT NULL")


def data_summary(sample: Market, contracts: pd.DataFrame) -> pd.DataFrame:
    """Table 1. Rows that the input cannot fill are left out."""
    latest = Window.partitionBy("contractor_id").orderBy(F.desc("valid_from"))
    profiles = sample.contractors.withColumn("version", F.row_number().over(latest)).where("version = 1")
    profiles = profiles.select(F.size("skills").alias("skills"), "country").toPandas()
    openings = contracts.drop_duplicates("post_id").skills.map(tuple)
    spreads = describe(
        {
            "Hourly wage": contracts.price[contracts.price_type == "hourly"],
            "Skills per user": profiles.skills,
            "Skills per opening": openings.map(len),
        }
    )
    counts = {
        "Applications": sample.bids.count(),
        "Hires": len(contracts),
        "Openings": len(openings),
        "Skills": openings.explode().nunique(),
        "Unique skillsets": openings[openings.map(len) > 0].nunique(),
        "Contractors": contracts.contractor_id.nunique(),
        "Countries": profiles.country.nunique(),
    }
    totals = pd.DataFrame([row for row in counts.items() if row[1]], columns=["variable", "observations"])
    return pd.concat([spreads, totals], ignore_index=True)


def describe(variables: dict[str, pd.Series]) -> pd.DataFrame:
    rows = [
        (name, known.size, known.mean(), known.median(), known.std(ddof=0), known.min(), known.max())
        for name, values in variables.items()
        if (known := values.dropna().astype(float)).size
    ]
    return pd.DataFrame(rows, columns=["variable", "observations", "mean", "median", "sd", "min", "max"])
