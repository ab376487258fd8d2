from setuptools import find_packages, setup

STAGES = ["clean", "features", "train", "fit", "score", "publish", "report"]
# Petastorm also requires pyspark, which pip would install beside a cluster's own. So the wheel lists only these.
PETASTORM_NEEDS = ["dill", "diskcache", "future", "packaging", "pyzmq", "six"]
# The last two are for a tracking store in a database, such as MLflow's default SQLite file.
MLFLOW = ["mlflow-skinny>=3.0.1,<4", "alembic", "sqlalchemy"]

setup(
    name="gigsignal",
    version="0.1.0",
    description="Hiring probabilities and skill-specific reputations for freelance marketplaces, on Spark",
    # Databricks runs Python 3.12, and gensim has no build for 3.14 or later.
    python_requires=">=3.12,<3.14",
    package_dir={"": "lib"},
    packages=find_packages("lib"),
    package_data={"gigsignal": ["py.typed", "**/*.jinja", "**/*.css", "**/*.sql", "**/*.yaml", "**/*.properties"]},
    install_requires=[
        "deltalake>=1.0",
        "fsspec>=2023.5",
        "gensim>=4.4",
        "jinja2>=3.1",
        "matplotlib>=3.8",
        "numba>=0.61",
        "numpy>=2.1",
        "pandas>=2.2,<3",  # PySpark 4.3 warns that it does not yet fully support pandas 3
        "psutil>=5.9",
        "pyarrow>=18",
        "pydantic>=2.8",
        "pyyaml>=6",
        "scikit-learn>=1.5",
        "scipy>=1.14",
        "setuptools",  # Petastorm imports distutils, which Python 3.12 no longer has
        "threadpoolctl>=3.1",
        "torch>=2.7",
        "typer>=0.15",
        *PETASTORM_NEEDS,
    ],
    extras_require={
        # Databricks brings its own Spark and Delta.
        "spark": [
            "pyspark>=4.0.1,<4.4",
            "delta-spark>=4.0.1,<4.6",
            # 0.13.1 silently loses row groups, and the adapter is written against this release's internals.
            "petastorm==0.12.1",
        ],
        "s3": ["s3fs"],
        "azure": ["adlfs"],
        "gcs": ["gcsfs"],
        "mlflow": MLFLOW,
        "test": ["duckdb", "mypy", "pytest", "pytest-xdist", "ruff", "statsmodels", "types-PyYAML"],
        "deployment-test": ["databricks-bundles", "pyspark[connect]", *MLFLOW],
        "slow-test": ["moto[server]", "s3fs", *MLFLOW],
        "benchmark": ["implicit", "jax", "lightgbm", "xlogit"],
    },
    entry_points={
        "console_scripts": ["gigsignal = gigsignal.cli:main"],
        "gigsignal": [f"{name} = gigsignal.jobs:{name}" for name in [*STAGES, "run", "nightly", "score_or_run"]],
    },
)
