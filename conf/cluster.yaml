# A cluster that reads warehouse tables and publishes to a schema. Spark's own settings go to spark-submit.
inputs:
  posts: {table: dw.posts}
  bids: {table: dw.bids}
  contractors: {table: dw.contractors}
  contracts: {table: dw.contracts}
output_schema: gigsignal
# The driver and every executor must reach it.
work_dir: s3a://your-bucket/gigsignal
hiring:
  memory_gb: 16
