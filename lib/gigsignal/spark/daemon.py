"""Spark's daemon for Python workers, in a local session.

Spark would have them import PySpark from a zip file, which compiles it anew each time and takes over a second.
"""

import sys

if __name__ == "__main__":
    sys.path[:] = [entry for entry in sys.path if not entry.endswith(("pyspark.zip", "-src.zip"))]
    from pyspark.daemon import manager

    manager()
