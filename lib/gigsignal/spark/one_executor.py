"""Runs a function that uses torch in one task on an executor, with the GPUs that Spark gives to that task."""

from pyspark.ml.torch.distributor import TorchDistributor


class OneExecutor(TorchDistributor):
    def __init__(self, *, use_gpu: bool) -> None:
        super().__init__(num_processes=1, local_mode=False, use_gpu=use_gpu)

    def _get_num_tasks(self) -> int:
        # TorchDistributor divides by `spark.task.resource.gpu.amount`, and fails on a fraction or on more than 1.
        return 1
