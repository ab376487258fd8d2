"""Runs a function in one task on an executor, with the GPUs that Spark gives to that task.

TorchDistributor would do the same, but it fails unless `spark.task.resource.gpu.amount` is exactly 1.
"""

import os
import pickle
from collections.abc import Callable, Iterator

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import SparkSession


def run_on_one_executor[Result](spark: SparkSession, function: Callable[[], Result]) -> Result:
    def run(_: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        task = TaskContext.get()
        if task and (gpus := task.resources().get("gpu")):
            # Some cluster managers have set this already, and number the GPUs in their own way.
            os.environ.setdefault("CUDA_VISIBLE_DEVICES", ",".join(gpus.addresses))
        yield pa.record_batch({"result": [pickle.dumps(function())]})

    (row,) = spark.range(0, 1, numPartitions=1).mapInArrow(run, "result BINARY").collect()
    return pickle.loads(row.result)
