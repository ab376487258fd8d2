"""What happens to an output over months: time passes, and its owner or Databricks maintains the tables."""

import json
import os
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable

import gigsignal
from gigsignal.lake.lake import Lake
from gigsignal.lake.tables import RESULTS
from gigsignal.spark.parallel import side_by_side

SMALL_MODELS = ["hiring.network.members=1", "hiring.network.epochs=1", "keep_better_model=false"]
SMALL_MODELS += ["reputation.competencies=2", "reputation.families=[gaussian]", "reputation.states=[3]"]


def age(spark, folder, days):
    """Sets back every file's time, and the times inside Delta's logs by which VACUUM goes."""

    def earlier(action):
        if action.get("remove"):
            action["remove"]["deletionTimestamp"] -= days * 86_400_000
        return action

    for path in [path for path in folder.rglob("*") if path.is_file()]:
        time, in_log = path.stat().st_mtime - days * 86_400, path.parent.name == "_delta_log"
        if in_log and path.suffix == ".crc":
            path.unlink()
            continue
        if in_log and path.suffix == ".json":
            path.write_text("\n".join(json.dumps(earlier(json.loads(line))) for line in path.read_text().splitlines()))
        elif in_log and path.suffix == ".parquet":
            actions = pq.read_table(path)
            pq.write_table(pa.Table.from_pylist(list(map(earlier, actions.to_pylist())), actions.schema), path)
        os.utime(path, (time, time))
    spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()


def on_each(spark, statement, output, names):
    side_by_side({name: partial(spark.sql, statement.format(f"delta.`{output}/{name}`")) for name in names})


def optimize(output, names):
    """Replaces every file, as OPTIMIZE of a tiny table's single file would not."""
    for name in names:
        table = DeltaTable(output / name)
        table.optimize.z_order([table.schema().fields[0].name])


def vacuum(spark, output, names):
    on_each(spark, "VACUUM {}", output, names)


def publish_again(spark, settings, run_id, *, only=None):
    """Publishes the same rows under another id. With `only`, it ends after those tables, as a killed run would."""
    lake = Lake.of(settings, spark)
    run = lake.current.model_copy(update={"run_id": run_id, "status": "publishing", "published_at": None})
    if only is None:
        return lake.publish(run, {name: lake.read(name) for name in RESULTS})
    lake.claim(run)
    for name in only:
        lake.delta.write(RESULTS[name], lake.read(name).limit(3).replace(lake.current.run_id, run_id))
    return run


def answers(settings, spark=None, *, query="SELECT * FROM expertise(array('php')) LIMIT 5"):
    """What the readers say: the explanations and Python's ranking, and with `spark`, the SQL function."""
    published = gigsignal.open_published(settings, spark)
    post_id, contractor_id = (
        published.table("bid_scores").post_id.min(),
        published.table("reputations").contractor_id.min(),
    )
    found = {
        "runs": {run_id for name in ("bid_scores", "reputations", "pools") for run_id in published.table(name).run_id},
        "post": gigsignal.explain_post(published, post_id).render(),
        "contractor": gigsignal.explain_contractor(published, contractor_id).render(),
        "expertise": gigsignal.expertise(published, ["php"]).set_index("contractor_id").score.round(9).to_dict(),
    }
    if spark:
        gigsignal.register(settings, spark, ["expertise"])
        found["sql"] = {row.contractor_id: round(row.score, 9) for row in spark.sql(query).collect()}
        assert found["sql"].items() <= found["expertise"].items() and found["sql"]
    return found


def resume_stream(spark, table, checkpoint):
    """Fails if a streaming reader that skips change commits cannot go on from where it last stopped."""
    rows = spark.readStream.format("delta").option("skipChangeCommits", True).load(str(table))
    rows.writeStream.format("noop").trigger(availableNow=True).start(
        checkpointLocation=str(checkpoint)
    ).awaitTermination()
