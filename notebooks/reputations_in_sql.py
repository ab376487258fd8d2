# Databricks notebook source
# MAGIC %md
# MAGIC # Reputations in SQL
# MAGIC After a run has published to a schema, nothing needs to be installed.

# COMMAND ----------

dbutils.widgets.text("schema", "main.gigsignal")
spark.sql("USE IDENTIFIER({schema})", schema=dbutils.widgets.get("schema"))

# COMMAND ----------

# MAGIC %sql
# MAGIC -- The ten best contractors for two skills
# MAGIC SELECT * FROM expertise(array('PHP', 'MySQL')) LIMIT 10

# COMMAND ----------

# MAGIC %sql
# MAGIC -- The competencies that skills are grouped into
# MAGIC SELECT label, top_skills, states, family FROM competencies
# MAGIC WHERE competency_id IN (SELECT competency_id FROM reputations)

# COMMAND ----------

# MAGIC %sql
# MAGIC -- Where experts are scarce
# MAGIC SELECT * FROM skill_market ORDER BY demand / (experts + 1) DESC LIMIT 20

# COMMAND ----------

# MAGIC %md
# MAGIC The largest pool's bidders by expertise, each with their chance of being hired.

# COMMAND ----------

post_id = spark.sql("SELECT max_by(post_id, size) FROM pools").first()[0]
display(spark.sql("SELECT * FROM shortlist({post_id})", post_id=post_id))
