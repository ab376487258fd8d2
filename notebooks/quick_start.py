# Databricks notebook source
# MAGIC %md
# MAGIC # gigsignal on your own tables
# MAGIC Install the wheel and Petastorm, as docs/cluster.md describes.
# MAGIC Name your tables in the widgets, and map any column that has another name.

# COMMAND ----------

import gigsignal

for name, default in {
    "source": "main.market",
    "schema": "main.gigsignal",
    "work_dir": "/Volumes/main/gigsignal/work",
}.items():
    dbutils.widgets.text(name, default)

source = dbutils.widgets.get("source")
settings = gigsignal.load_settings(
    output_schema=dbutils.widgets.get("schema"),
    work_dir=dbutils.widgets.get("work_dir"),
    inputs={
        "posts": {"table": f"{source}.posts"},
        # For example: "columns": {"post_id": "job_id", "hired": "status = 'awarded'"}
        "bids": {"table": f"{source}.bids", "columns": {}},
        "contractors": {"table": f"{source}.contractors"},
        "contracts": {"table": f"{source}.contracts"},
    },
    ratings={"scale": [0, 5]},
)

# COMMAND ----------

# MAGIC %md
# MAGIC See what gigsignal makes of the tables. This writes nothing.

# COMMAND ----------

gigsignal.check(settings, spark)

# COMMAND ----------

# MAGIC %md
# MAGIC Train both models, publish the tables and show the report.

# COMMAND ----------

from pathlib import Path

gigsignal.run(settings, spark)
displayHTML(Path(gigsignal.open_published(settings, spark).place.files, "report.html").read_text())
