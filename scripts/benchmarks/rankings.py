"""What `expertise` would show a customer on Topcoder, and whether its order foretells later ratings.

    GIGSIGNAL_REAL_DATA=DIR python scripts/benchmarks/rankings.py

Each cut is a whole run on the contracts that had ended by then.
"""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from pyspark.sql import SparkSession

import gigsignal
from gigsignal.lake.published import Published
from gigsignal.spark.session import spark_session

CUTS = ("2015-01-01", "2016-01-01", "2017-01-01")
SKILLS, FEWEST_PEOPLE = 40, 10


def publish(spark: SparkSession, posts: pd.DataFrame, contracts: pd.DataFrame, folder: Path) -> Published:
    folder.mkdir()
    posts[posts.post_id.isin(contracts.post_id)].to_parquet(folder / "posts.parquet", index=False)
    contracts.to_parquet(folder / "contracts.parquet", index=False)
    settings = gigsignal.load_settings(overrides=["ratings.scale=[0,100]"], input=folder, output=folder / "output")
    gigsignal.run(settings, spark)
    return gigsignal.open_published(settings)


def top_tens(published: Published, skills: pd.Index) -> dict[str, float]:
    tops = [gigsignal.expertise(published, [skill]).head(10) for skill in skills]
    return {
        "places held by people rated in the skill": pd.concat(tops).skill_contracts.gt(0).mean(),
        "tied places": sum(top.cautious_rating.duplicated(keep=False).sum() for top in tops),
        "highest expected rating": pd.concat(tops).expected_rating.max(),
    }


def foresight(published: Published, earlier: pd.DataFrame, later: pd.DataFrame) -> Iterator[dict[str, object]]:
    """For each skill: the rank correlation of each order with the later ratings of those whom it ranked."""
    ratings = earlier.groupby("contractor_id").rating
    prior = ratings.size().mean()
    bayesian = (ratings.sum() + prior * earlier.rating.mean()) / (ratings.size() + prior)
    known = set(published.table("skills").skill)
    for skill, contracts in later[later.skill.isin(known)].groupby("skill"):
        ranking = gigsignal.expertise(published, [skill]).set_index("contractor_id")
        proven = ranking.skill_contracts > 0
        orders = {
            "expertise": -ranking["rank"],
            "Bayesian": bayesian,
            "Bayesian, proven first": bayesian + 100 * proven,
        }
        judged = contracts[["contractor_id", "rating"]].join(pd.DataFrame(orders), "contractor_id", "inner")
        people = judged.groupby("contractor_id").mean()
        views = {"contracts": judged, "people": people, "people rated in it before": people[proven[people.index]]}
        for view, rows in views.items() if len(people) >= FEWEST_PEOPLE else ():
            yield {"over": view, **rows[list(orders)].corrwith(rows.rating, method="spearman")}


def main() -> None:
    source = Path(os.environ["GIGSIGNAL_REAL_DATA"], "topcoder")
    posts = pd.read_csv(source / "posts.csv")
    contracts = pd.read_csv(source / "contracts.csv", dtype={"contractor_id": str})
    in_skills = contracts.merge(posts.assign(skill=posts.skills.str.lower().str.split("|"))).explode("skill")
    common = in_skills.skill.value_counts().head(SKILLS).index
    in_skills, rows = in_skills[in_skills.skill.isin(common)], []
    with spark_session(input_bytes=0) as spark, tempfile.TemporaryDirectory() as folder:
        today = top_tens(publish(spark, posts, contracts, Path(folder, "whole")), common)
        for cut in CUTS:
            earlier = contracts[contracts.ended_at < cut]
            published = publish(spark, posts, earlier, Path(folder, cut))
            rows += [{"cut": cut, **row} for row in foresight(published, earlier, in_skills[in_skills.ended_at >= cut])]
    foreseen = pd.DataFrame(rows).groupby(["over", "cut"]).mean()
    print(pd.Series(today).round(3), foreseen.round(3).to_string(), sep="\n\n")


if __name__ == "__main__":
    main()
