"""Reads a dataset with Petastorm alone, in an environment without gigsignal, and prints each block's totals: FOLDER."""

import json
import sys

from petastorm import make_reader

with make_reader(f"file://{sys.argv[1]}") as blocks:
    for block in blocks:
        print(json.dumps([str(block.part), len(block.sizes), *block.scaled.shape, int(block.hourly.sum())]))
