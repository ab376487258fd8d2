"""Counts the GPUs that a function sees on an executor: MASTER_URL GPUS_PER_TASK."""

import os
import sys

from pyspark.sql import SparkSession

from gigsignal.spark.one_executor import run_on_one_executor


def count_gpus():
    print("counting")
    return len(os.environ["CUDA_VISIBLE_DEVICES"].split(","))


options = {"spark.task.resource.gpu.amount": sys.argv[2], "spark.executor.resource.gpu.amount": "2"}
options |= {"spark.driver.host": "127.0.0.1", "spark.ui.enabled": "false"}
with SparkSession.builder.master(sys.argv[1]).config(map=options).getOrCreate() as spark:
    print(f"The task sees {run_on_one_executor(spark, count_gpus)} GPUs")
