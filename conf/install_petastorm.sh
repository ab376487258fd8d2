#!/bin/bash
# An init script for Databricks clusters. Without --no-deps, Petastorm would bring a second pyspark.
/databricks/python/bin/pip install --no-deps petastorm==0.12.1
