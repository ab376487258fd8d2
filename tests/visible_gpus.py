"""Counts the GPUs of a task on a cluster on loopback: DISCOVERY_SCRIPT GPUS_PER_TASK."""

import os
import sys

from pyspark.sql import SparkSession

from gigsignal.spark.one_executor import OneExecutor

options = {"spark.task.resource.gpu.amount": sys.argv[2], "spark.driver.host": "127.0.0.1", "spark.ui.enabled": "false"}
for role in ("worker", "executor"):
    options |= {f"spark.{role}.resource.gpu.amount": "2", f"spark.{role}.resource.gpu.discoveryScript": sys.argv[1]}
with SparkSession.builder.master("local-cluster[1,1,1024]").config(map=options).getOrCreate():
    addresses = OneExecutor(use_gpu=True).run(lambda: os.environ["CUDA_VISIBLE_DEVICES"])
print(f"The task sees {len(addresses.split(','))} GPUs")
