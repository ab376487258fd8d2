# Databricks notebook source
# MAGIC %md
# MAGIC # The deep choice paper, on your own market
# MAGIC This is the quick version. Without `quick_study=True` it is the paper's full grid, which wants a GPU.
# MAGIC An interrupted study resumes where it stopped.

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
    inputs={table: {"table": f"{source}.{table}"} for table in ("posts", "bids", "contractors", "contracts")},
    quick_study=True,
)
tables = gigsignal.study(settings, spark, only="hiring")

# COMMAND ----------

# MAGIC %md
# MAGIC Table 4, the grid on validation, and Table 5, the logit against the deep choice model in each category.

# COMMAND ----------

display(tables["hiring_grid"])
display(tables["hiring_comparison"])

# COMMAND ----------

# MAGIC %md
# MAGIC How the probability moves with each attribute.

# COMMAND ----------

display(tables["hiring_sensitivity"])
