# A Databricks bundle. docs/cluster.md has the steps to deploy it.
bundle:
  name: gigsignal

sync:
  paths: [., ../notebooks]

artifacts:
  wheel:
    type: whl
    path: ..
    # The first line stops a deployment whose jobs would have no input. Any Python with pip can build the wheel.
    build: |
      test -n "${var.input}${var.config}" || { echo "Set the variable input, or config if it names tables."; exit 1; }
      python3 -m pip wheel --no-deps --ignore-requires-python --wheel-dir dist .

variables:
  catalog:
    description: An existing catalog, in which the bundle creates its schema. Required.
  input:
    description: A Volume folder with the input tables. Leave it empty if the settings file names tables.
    default: ""
  config:
    description: A settings file in the workspace or in a Volume.
    default: ""
  schema_name:
    description: The schema of the output tables. The dev target puts dev_ and your user name in front.
    default: gigsignal
  cpu_node:
    description: The default exists on AWS only.
    default: m6id.2xlarge
  gpu_node:
    description: The node that trains the hiring model. The default exists on AWS only. A node without a GPU works too.
    default: g5.2xlarge

resources:
  schemas:
    output:
      catalog_name: ${var.catalog}
      name: ${var.schema_name}
      comment: The tables that gigsignal publishes.

  # These and the jobs refer to the schema's resource, because development mode changes its name.
  volumes:
    work:
      catalog_name: ${var.catalog}
      schema_name: ${resources.schemas.output.name}
      name: work
      comment: The work files and the report of gigsignal.
    exports:
      catalog_name: ${var.catalog}
      schema_name: ${resources.schemas.output.name}
      name: exports
      comment: A place for the input files and the settings file of gigsignal.

  jobs:
    training:
      name: gigsignal weekly training
      max_concurrent_runs: 1
      queue: {enabled: true}
      # It publishes too, so it takes the place of that night's scoring.
      schedule: {quartz_cron_expression: "0 0 2 ? * SUN", timezone_id: UTC}
      job_clusters:
        - &cpu_cluster
          job_cluster_key: cpu
          new_cluster:
            spark_version: 17.3.x-cpu-ml-scala2.13
            node_type_id: ${var.cpu_node}
            num_workers: 2
            data_security_mode: SINGLE_USER
            init_scripts: &install_petastorm
              - workspace:
                  destination: ${workspace.file_path}/conf/install_petastorm.sh
        - job_cluster_key: gpu
          new_cluster:
            # With `kind`, Databricks chooses the ML runtime's GPU or CPU build from the node type.
            kind: CLASSIC_PREVIEW
            spark_version: 17.3.x-scala2.13
            use_ml_runtime: true
            is_single_node: true
            node_type_id: ${var.gpu_node}
            data_security_mode: SINGLE_USER
            init_scripts: *install_petastorm
      tasks:
        - &task
          task_key: clean
          job_cluster_key: cpu
          max_retries: 2
          min_retry_interval_millis: 60000
          libraries: [{whl: ../dist/*.whl}]
          python_wheel_task: &call
            package_name: gigsignal
            entry_point: clean
            parameters:
              - --input=${var.input}
              - --config=${var.config}
              - --schema=${var.catalog}.${resources.schemas.output.name}
              - --set=work_dir=/Volumes/${var.catalog}/${resources.schemas.output.name}/${resources.volumes.work.name}
        - <<: *task
          task_key: features
          depends_on: [{task_key: clean}]
          python_wheel_task: {<<: *call, entry_point: features}
        - <<: *task
          task_key: train
          depends_on: [{task_key: features}]
          job_cluster_key: gpu
          python_wheel_task: {<<: *call, entry_point: train}
        - <<: *task
          task_key: fit
          depends_on: [{task_key: clean}]
          python_wheel_task: {<<: *call, entry_point: fit}
        - <<: *task
          task_key: score
          depends_on: [{task_key: train}, {task_key: fit}]
          python_wheel_task: {<<: *call, entry_point: score}
        - <<: *task
          task_key: publish
          depends_on: [{task_key: score}]
          python_wheel_task: {<<: *call, entry_point: publish}
        - <<: *task
          task_key: report
          depends_on: [{task_key: publish}]
          python_wheel_task: {<<: *call, entry_point: report}

    scoring:
      name: gigsignal nightly scoring
      max_concurrent_runs: 1
      queue: {enabled: true}
      schedule: {quartz_cron_expression: "0 0 2 ? * MON-SAT", timezone_id: UTC}
      job_clusters: [*cpu_cluster]
      tasks:
        - <<: *task
          task_key: nightly
          python_wheel_task: {<<: *call, entry_point: score_or_run}

targets:
  # Development mode pauses the schedules, so these jobs run only when you start them.
  dev:
    mode: development
    default: true
  prod:
    mode: production
    workspace:
      root_path: /Workspace/Users/${workspace.current_user.userName}/.bundle/${bundle.name}/${bundle.target}
    # Otherwise `bundle destroy`, or a change of catalog or name, would drop the tables and files.
    resources:
      schemas:
        output: {lifecycle: {prevent_destroy: true}}
      volumes:
        work: {lifecycle: {prevent_destroy: true}}
        exports: {lifecycle: {prevent_destroy: true}}
