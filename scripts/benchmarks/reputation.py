"""How well reputations predict held-out contractors' next rating, beside both baselines and LightGBM.

    python scripts/benchmarks/reputation.py [--posts 50000] [--seeds 5] [--split-by hash|time] [--since DATE]

Each seed has its own split, and its own simulated market; `--posts 0` leaves those out. With GIGSIGNAL_REAL_DATA set,
it also runs on topcoder. `--since` keeps only its later posts. Needs lightgbm.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from pyspark.sql import SparkSession
from scipy import sparse, special
from sklearn.preprocessing import MultiLabelBinarizer

from gigsignal.history.ledger import Ledger
from gigsignal.inputs.clean import clean_market
from gigsignal.inputs.market import Market
from gigsignal.models.results import as_rows
from gigsignal.reputation.blend import PUBLISHED
from gigsignal.reputation.fit import fit_reputation
from gigsignal.reputation.layout import unpack_estimates
from gigsignal.reputation.scale import CAUTION, within_scale
from gigsignal.reputation.scans import running_sums
from gigsignal.reputation.score import score_reputation
from gigsignal.settings.loading import load_settings
from gigsignal.settings.root import Settings
from gigsignal.simulate.market import simulate
from gigsignal.spark.session import spark_session
from gigsignal.spark.work import WorkFolder

BASELINES = ["running_mean", "bayesian_average"]
KEYS = ["post_id", "contractor_id"]


def boosted_trees(contracts: pd.DataFrame) -> float:
    """Test R² of LightGBM on a contract's skills and decayed means of earlier ratings, overall and in those skills."""
    contracts = contracts.sort_values(["contractor_id", "rated", "post_id"], ignore_index=True)
    contractors, ratings = pd.factorize(contracts.contractor_id)[0], contracts.rating.to_numpy()
    training, first = (contracts.split == "train").to_numpy(), np.diff(contractors, prepend=-1) > 0
    latest = Ledger(contractors, contracts.rated.to_numpy()).latest(contractors, contracts.ended.to_numpy())

    def earlier(values: np.ndarray, keep: float) -> np.ndarray:
        return running_sums(values, first, keep)[latest] * (latest >= 0)[:, None]

    series = np.c_[np.ones(len(contracts)), ratings - ratings[training].mean(), ratings == ratings.max()]
    features = [contracts[["earlier_tasks", *BASELINES]].fillna(ratings[training].mean())]
    for keep in (0.5, 0.85, 0.98):
        sums = earlier(series, keep)
        features.append(sums[:, 1:] / (sums[:, :1] + 1))
    skills = MultiLabelBinarizer().fit_transform(contracts.skills)
    count, total = ((earlier(skills * series[:, [column]], 0.95) * skills).sum(axis=1) for column in (0, 1))
    design = sparse.csr_matrix(np.column_stack([*features, count, total / (count + 1.5), skills]))
    trees = lightgbm.LGBMRegressor(
        n_estimators=400, learning_rate=0.03, num_leaves=12, min_child_samples=100, n_jobs=1, verbose=-1
    )
    judged = ((contracts.split == "test") & (contracts.earlier_tasks > 0)).to_numpy()
    errors = trees.fit(design[training], ratings[training]).predict(design[judged]) - ratings[judged]
    return 1 - np.mean(errors**2) / ratings[judged].var()


def coverage(contracts: pd.DataFrame, truth: pd.DataFrame) -> dict[str, float]:
    """How often the 80% interval holds the true expertise, as the rating that it earns from an average employer."""
    rows = contracts[contracts.split == "test"].merge(truth.astype({"post_id": str, "contractor_id": str}), on=KEYS)
    rows["truth"] = np.polyval(np.polyfit(rows.true_expertise, rows.expected_rating_y, 3), rows.true_expertise)
    # The truth has no skill's offset, so the estimate is taken without it: through the score, which has none.
    level = rows.center + rows.scale * special.logit(rows.score)
    errors = within_scale(level + (rows.truth - level).mean(), 0, 5, rows.margin.iloc[0]) - rows.truth
    held = (errors - errors.mean()).abs() < CAUTION * rows.uncertainty
    groups = {"one contract": (1, 1), "2 to 9": (2, 9), "10 or more": (10, np.inf)}
    return {f"coverage, {name}": held[rows.earlier_tasks.between(*ends)].mean() for name, ends in groups.items()}


def measure(market: Market, settings: Settings, work: WorkFolder) -> dict[str, float]:
    start = time.perf_counter()
    model = fit_reputation(market, settings, work.store, lambda _: None)
    scored = score_reputation(market, model, settings, work.store, lambda _: None, trial=True)
    seconds = time.perf_counter() - start
    tables, constants = unpack_estimates(scored.estimates, as_rows(scored.competencies)), scored.competencies.iloc[0]
    times = market.contracts.selectExpr(*KEYS, "unix_micros(rated_at) AS rated")
    joined = tables["task_predictions"].join(times, KEYS).join(market.posts.select("post_id", "skills"), "post_id")
    contracts = joined.selectExpr("*", "unix_micros(ended_at) AS ended").toPandas()
    trees, truth = boosted_trees(contracts), Path(str(settings.input), "truth", "contracts.parquet")
    curve = {"center": constants.score_center, "scale": constants.score_scale, "margin": constants.end_margin}
    covered = coverage(contracts.assign(**curve), pd.read_parquet(truth)) if truth.exists() else {}
    people = tables["reputations"].select("score", "last_task_at").toPandas()
    forward = scored.metrics.query("split == 'forward' and metric == 'r2'").set_index("model").value
    test = scored.metrics.query("split == 'test'").pivot(index="model", columns="metric", values="value")
    return {
        **{f"R² {name}": test.r2[name] for name in [*BASELINES, *model.compared]},
        "R² LightGBM": trees,
        "times the better baseline": test.r2[PUBLISHED] / test.r2[BASELINES].max(),
        "times LightGBM": test.r2[PUBLISHED] / trees,
        "MAE": test.mae[PUBLISHED],
        "MAE, best baseline": test.loc[BASELINES, ["mae", "uncalibrated_mae"]].min(axis=None),
        "Spearman": test.spearman[PUBLISHED],
        "Spearman, better baseline": test.spearman[BASELINES].max(),
        "R² in the forward trial": forward[PUBLISHED],
        "R² in the forward trial, better baseline": forward[BASELINES].max(),
        "score, mean over contractors active in the last year": people.score[
            people.last_task_at > people.last_task_at.max() - pd.Timedelta(days=365)
        ].mean(),
        **covered,
        "share of HMMs converged": scored.competencies.converged.mean(),
        "seconds to fit and score": seconds,
    }


def over_seeds(spark: SparkSession, inputs: list[Path], overrides: list[str]) -> pd.DataFrame:
    figures = []
    with tempfile.TemporaryDirectory() as folder:
        for seed, source in enumerate(inputs):
            settings = load_settings(overrides=overrides, input=source, seed=seed)
            if source not in inputs[:seed]:
                work = WorkFolder(spark, f"{folder}/clean{seed}")
                market = clean_market(spark, settings, work.store, work.scratch.store)
            figures.append(measure(market, settings, WorkFolder(spark, f"{folder}/{seed}")))
    return pd.DataFrame(figures).agg(["mean", "min", "max"]).T.round(4)


def posts_since(date: str | None, source: Path, folder: Path) -> Path:
    if date is None:
        return source
    posts = pd.read_csv(source / "posts.csv").query("posted_at >= @date")
    posts.to_parquet(folder / "posts.parquet")
    pd.read_csv(source / "contracts.csv").merge(posts[["post_id"]]).to_parquet(folder / "contracts.parquet")
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--posts", type=int, default=50_000)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--split-by", choices=["hash", "time"], default="hash")
    parser.add_argument("--since")
    options = parser.parse_args()
    overrides = [f"reputation.split_by={options.split_by}"]
    with spark_session(input_bytes=options.posts * 300) as spark, tempfile.TemporaryDirectory() as folder:
        if real := os.environ.get("GIGSIGNAL_REAL_DATA"):
            source = posts_since(options.since, Path(real, "topcoder"), Path(folder))
            figures = over_seeds(spark, [source] * options.seeds, [*overrides, "ratings.scale=[0,100]"])
            print(f"topcoder\n{figures}\n", flush=True)
        if options.posts:
            markets = [Path(folder, str(seed)) for seed in range(options.seeds)]
            for seed, market in enumerate(markets):
                simulate(market, options.posts, seed)
            print(f"simulated, {options.posts:,} posts\n{over_seeds(spark, markets, overrides)}")


if __name__ == "__main__":
    main()
