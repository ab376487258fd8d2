"""A whole Arrow table as one binary cell, which Spark moves without looking into it."""

import pyarrow as pa

# The JVM copies a cell several times, so it pays to compress before it does.
_COMPRESSED = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
_ONE_THREAD = pa.ipc.IpcReadOptions(use_threads=False)


def table_to_bytes(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=_COMPRESSED) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def table_from_bytes(content: bytes | pa.Buffer) -> pa.Table:
    return pa.ipc.open_stream(content, options=_ONE_THREAD).read_all()
