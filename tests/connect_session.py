"""Checks, trains, scores and queries through a Spark Connect server on loopback: INPUT OUTPUT."""

import os
import sys

from pyspark.sql import SparkSession

import gigsignal
from gigsignal.spark.session import DELTA_OPTIONS

os.environ["PYSPARK_PYTHON"] = sys.executable
options = {"spark.jars.packages": os.environ["DELTA_PACKAGE"], "spark.connect.grpc.binding.address": "127.0.0.1"}
options |= {"spark.ui.enabled": "false", "spark.sql.shuffle.partitions": "2"}
spark = SparkSession.builder.remote("local[2]").config(map=DELTA_OPTIONS | options).getOrCreate()
assert "connect" in type(spark).__module__
settings = gigsignal.load_settings(input=sys.argv[1], output=sys.argv[2])
gigsignal.check(settings, spark)
gigsignal.run(settings, spark)
gigsignal.score(settings, spark)
gigsignal.register(settings, spark, ["expertise"])
assert spark.sql("SELECT * FROM expertise(array('php')) LIMIT 3").count() == 3
spark.stop()
