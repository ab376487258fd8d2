# A Databricks bundle. From this folder: databricks bundle deploy --target dev
bundle:
  name: gigsignal

sync:
  paths: [., ../notebooks]

artifacts:
  wheel:
    type: whl
    path: ..
    build: python -m build --wheel

variables:
  input:
    description: A Volume folder with the input tables. Leave it empty if the settings file names tables.
    default: ""
  config:
    description: A settings file in the workspace or in a Volume.
    default: ""
  schema:
    description: The catalog.schema of the output tables.
  work_dir:
    description: A Volume folder for work files and the report.
  cpu_node:
    default: m6id.2xlarge
  gpu_node:
    default: g5.2xlarge

resources:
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
        - job_cluster_key: gpu
          new_cluster:
            spark_version: 17.3.x-gpu-ml-scala2.13
            node_type_id: ${var.gpu_node}
            data_security_mode: SINGLE_USER
            kind: CLASSIC_PREVIEW
            is_single_node: true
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
              - --schema=${var.schema}
              - --set=work_dir=${var.work_dir}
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
          python_wheel_task: {<<: *call, entry_point: nightly}

targets:
  dev:
    mode: development
    default: true
    variables:
      schema: main.gigsignal_dev
      work_dir: /Volumes/main/gigsignal_dev/work
  prod:
    mode: production
    workspace:
      root_path: /Workspace/Users/${workspace.current_user.userName}/.bundle/${bundle.name}/${bundle.target}
    variables:
      schema: main.gigsignal
      work_dir: /Volumes/main/gigsignal/work
