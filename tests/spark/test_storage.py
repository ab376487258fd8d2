import os
import subprocess
import sys

import fsspec
import pyarrow.fs
import pytest
from fsspec.implementations.arrow import ArrowFSWrapper

from gigsignal.spark import storage

# It runs in a process that cannot import any cloud's client or load Java, so that nothing is ever contacted.
WITHOUT_CLIENTS = """
import sys
sys.modules.update(s3fs=None, adlfs=None, gcsfs=None)
from gigsignal.errors import SettingsError
from gigsignal.spark import storage
for location in sys.argv[1:]:
    try:
        storage.filesystem(location)
    except SettingsError as error:
        print(repr(error))
"""


def test_a_location_whose_client_is_missing_says_what_to_install(tmp_path):
    needs = {
        "s3a://bucket/data": "gigsignal[s3]",
        "abfss://box@store.example/data": "gigsignal[azure]",
        "gs://bucket/data": "gigsignal[gcs]",
        "hdfs://127.0.0.1:0/data": "libhdfs, with JAVA_HOME",
        "unheard://of": "not known",
    }
    no_java = dict.fromkeys(["JAVA_HOME", "HADOOP_HOME", "ARROW_LIBHDFS_DIR", "LD_LIBRARY_PATH"], str(tmp_path))
    command = [sys.executable, "-c", WITHOUT_CLIENTS, *needs]
    said = subprocess.run(command, env=os.environ | no_java, capture_output=True, text=True, check=True).stdout
    for (location, need), message in zip(needs.items(), said.splitlines(), strict=True):
        assert f"Cannot reach {location}" in message
        assert need in message


class LocalArrowFiles(ArrowFSWrapper):
    """The wrapper through which fsspec reaches HDFS, over the local disk."""

    def __init__(self, **options):
        super().__init__(pyarrow.fs.LocalFileSystem(), **options)


@pytest.mark.parametrize("scheme", ["", "memory://", "arrow://"])
def test_files_are_written_listed_read_and_removed_alike_on_each_file_system(scheme, tmp_path):
    fsspec.register_implementation("arrow", LocalArrowFiles, clobber=True)
    folder = f"{scheme}{tmp_path}/work"
    for content in (b"replaced", b"rows PAR1"):
        storage.write_bytes(f"{folder}/stage/part", content)
    assert list(storage.children(folder)) == ["stage"]
    assert storage.descendants(folder) == ["stage/part"]
    tails = [storage.read_bytes(f"{folder}/stage/part", start) for start in (None, -4, -40)]
    assert tails == [b"rows PAR1", b"PAR1", b"rows PAR1"]
    storage.remove(f"{folder}/stage")
    assert not storage.exists(f"{folder}/stage/part")
