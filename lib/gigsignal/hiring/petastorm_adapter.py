"""The only module that imports Petastorm.

Petastorm 0.12.1 is written for a dataset API that pyarrow has removed, and for names that numpy 2 has removed. Its own
modules, and no others, are handed stand-ins for them. `setup.py` pins the release, because this leans on its internals.
"""

import json
import pickle
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from types import ModuleType, SimpleNamespace
from typing import IO, Any

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from fsspec.implementations.local import LocalFileSystem

from gigsignal.errors import GigsignalError

_METADATA_FILE = "_common_metadata"
_KEYS = {"part": np.str_, "block": np.int64}
_REMOVED_MODULES = {
    "pyarrow.filesystem": SimpleNamespace(LocalFileSystem=LocalFileSystem),
    "pyarrow.hdfs": SimpleNamespace(HadoopFileSystem=object),
}

# Petastorm imports distutils, which Python 3.12 lacks. setuptools supplies it at start-up only from site-packages, and
# not from PYTHONPATH, as on executors.
if not find_spec("distutils"):
    import setuptools  # noqa: F401

sys.modules.update(_REMOVED_MODULES)  # type: ignore[arg-type]
try:
    from petastorm import arrow_reader_worker, fs_utils, py_dict_reader_worker, reader, unischema
    from petastorm.codecs import NdarrayCodec
    from petastorm.etl import dataset_metadata
    from petastorm.workers_pool.thread_pool import ThreadPool
except ModuleNotFoundError as error:
    raise GigsignalError(
        f"The hiring model needs Petastorm: {error}. "
        "To install it without a second pyspark, run `pip install --no-deps petastorm==0.12.1`."
    ) from error
finally:
    for _name in _REMOVED_MODULES:
        del sys.modules[_name]


@dataclass
class _RowGroup:
    path: str
    open_file_func: Callable[[str], IO[bytes]]
    row_group: int = 0
    partition_keys: Sequence[Any] = ()

    def read(self, columns: Collection[str], partitions: None = None) -> pa.Table:
        with self.open_file_func(self.path) as file:
            return pq.ParquetFile(file).read_row_group(self.row_group, sorted(columns), use_threads=False)


class _Folder:
    """One flat folder of Parquet files, with the attributes that Petastorm reads of the old `ParquetDataset`."""

    metadata = partitions = None

    def __init__(self, path: str, filesystem: fsspec.AbstractFileSystem, **_: Any) -> None:
        self.paths, self.fs = path, filesystem
        self.pieces = [_RowGroup(file, filesystem.open) for file in _data_files(filesystem, path)]
        with filesystem.open(f"{path}/{_METADATA_FILE}") as file:
            self.common_metadata = pq.read_metadata(file)


def _extended(module: ModuleType, **names: Any) -> SimpleNamespace:
    return SimpleNamespace(**vars(module) | names)


for _module in (reader, dataset_metadata, py_dict_reader_worker, arrow_reader_worker):
    _module.pq = _extended(pq, ParquetDataset=_Folder, ParquetDatasetPiece=_RowGroup)
unischema.np = arrow_reader_worker.np = _extended(np, unicode_=np.str_, string_=np.bytes_)
fs_utils.pyarrow = _extended(pa, localfs=LocalFileSystem())


def write_metadata(
    files: fsspec.AbstractFileSystem, path: str, row_groups: Mapping[str, int], arrays: Mapping[str, tuple[type, int]]
) -> None:
    """Makes a folder of Parquet files a Petastorm dataset. `row_groups` counts those of each file that has any.

    `materialize_dataset` would do the same, but it needs a SparkContext, which Spark Connect does not have.
    """
    fields = [unischema.UnischemaField(name, dtype, (), None, False) for name, dtype in _KEYS.items()]
    fields += [
        unischema.UnischemaField(name, dtype, (None,) * axes, NdarrayCodec(), False)
        for name, (dtype, axes) in arrays.items()
    ]
    names = [file.rpartition("/")[2] for file in _data_files(files, path)]
    metadata = {
        dataset_metadata.UNISCHEMA_KEY: pickle.dumps(unischema.Unischema("Pools", fields)),
        dataset_metadata.ROW_GROUPS_PER_FILE_KEY: json.dumps({name: row_groups.get(name, 0) for name in names}),
    }
    with files.open(f"{path}/{names[0]}") as first, files.open(f"{path}/{_METADATA_FILE}", "wb") as file:
        pq.write_metadata(pq.read_schema(first).with_metadata(metadata), file)


def read_rows(files: fsspec.AbstractFileSystem, path: str, order: Sequence[int]) -> Iterator[dict[str, Any]]:
    """Decoded rows, from the row groups at these positions, in this order."""

    class OrderedReader(reader.Reader):
        def _filter_row_groups(self, *_: Any) -> tuple[list[int], None]:
            return list(order), None

    # One thread reads ahead of the trainer. Several would return rows in whatever order they finish.
    pool = ThreadPool(workers_count=1, results_queue_size=8)
    with OrderedReader(files, path, shuffle_row_groups=False, reader_pool=pool) as rows:
        yield from (row._asdict() for row in rows)


def _data_files(files: fsspec.AbstractFileSystem, path: str) -> list[str]:
    return sorted(name for name in files.ls(path, detail=False) if name.endswith(".parquet"))
