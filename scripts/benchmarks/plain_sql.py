"""The peer of `clean` and `features`: plain Spark SQL joins and windows, from Parquet to Parquet.

    python scripts/benchmarks/plain_sql.py SIMULATED_MARKET WORK_DIR

It does less than gigsignal. It checks no value, has no match of past skills, no earnings by category and no real
country match, and writes no Petastorm dataset.
"""

import os
import sys

from pyspark.sql import SparkSession

AVERAGED = [
    *("rating", "completed", "on_time", "on_budget", "amount"),
    *("quality", "communication", "expertise", "professionalism", "rehiring"),
]
ATTRIBUTES = {
    **{name: f"record.{name}" for name in (*AVERAGED, "jobs", "reviews", "finished", "abandoned", "abandoned_reviews")},
    **{name: name for name in ("membership", "verification", "price", "period_days", "invited")},
    "skill_match": "size(array_intersect(asked, offered)) / size(asked)",
    "same_country": "int(country = employer_country)",
    "price_budget": "try_divide(price - budget_min, budget_min)",
}
SCALED = "float(try_divide({0} - min({0}) OVER pool, max({0}) OVER pool - min({0}) OVER pool)) AS {0}"
STEPS = {
    "unique_bids": """
        SELECT * EXCEPT (place) FROM (
          SELECT *, row_number() OVER (PARTITION BY post_id, contractor_id ORDER BY bid_at DESC) AS place FROM bids
        ) WHERE place = 1""",
    "attributes": f"""
        WITH records AS (
          SELECT contractor_id, ended_at, struct(
            {", ".join(f"avg({name}) OVER career AS {name}" for name in AVERAGED)},
            count(*) OVER career AS jobs, count(rating) OVER career AS reviews, sum(completed) OVER career AS finished,
            sum(1 - completed) OVER career AS abandoned,
            count_if(completed = 0 AND rating IS NOT NULL) OVER career AS abandoned_reviews
          ) AS record
          FROM contracts WINDOW career AS (PARTITION BY contractor_id ORDER BY ended_at)
        ), events AS (
          SELECT contractor_id, bid_at AS time, post_id, hired, price, period_days, invited, NULL AS record
          FROM unique_bids
          UNION ALL SELECT contractor_id, ended_at, NULL, NULL, NULL, NULL, NULL, record FROM records
        ), as_of AS (
          SELECT * EXCEPT (record), last(record) IGNORE NULLS OVER (
            PARTITION BY contractor_id ORDER BY time ROWS UNBOUNDED PRECEDING
          ) AS record FROM events
        )
        SELECT post_id, contractor_id, hired,
          {", ".join(f"float({value}) AS {name}" for name, value in ATTRIBUTES.items())}
        FROM as_of
        JOIN (SELECT *, split(skills, '[|]') AS offered FROM contractors) USING (contractor_id)
        JOIN (SELECT *, split(skills, '[|]') AS asked FROM posts) USING (post_id)""",
    "scaled": f"""
        SELECT post_id, hired, {", ".join(map(SCALED.format, ATTRIBUTES))}
        FROM attributes WINDOW pool AS (PARTITION BY post_id)""",
}


def main(market: str, work: str) -> None:
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    options = {"spark.driver.memory": "8g", "spark.sql.shuffle.partitions": 32, "spark.ui.enabled": False}
    spark = SparkSession.builder.master("local[*]").config(map=options).getOrCreate()
    for table in ("posts", "bids", "contractors", "contracts"):
        spark.read.parquet(f"{market}/{table}.parquet").createTempView(table)
    for name, query in STEPS.items():
        spark.sql(query).write.parquet(f"{work}/{name}", mode="overwrite")
        spark.read.parquet(f"{work}/{name}").createTempView(name)


if __name__ == "__main__":
    main(*sys.argv[1:])
