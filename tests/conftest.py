import os
from importlib.util import find_spec
from pathlib import Path

import pytest

from running import TINY

# Ray, Spark and S3 clients probe outside addresses unless told not to.
os.environ.update(
    RAY_USAGE_STATS_ENABLED="0",
    RAY_USAGE_STATS_REPORT_URL="http://127.0.0.1:9/",
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
    SPARK_LOCAL_IP="127.0.0.1",
    AWS_EC2_METADATA_DISABLED="true",
    HF_HUB_DISABLE_TELEMETRY="1",
)


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("POLYSPARK_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("real corpora are not part of the project; POLYSPARK_DATA names a folder of them")
    return folder


@pytest.fixture(scope="session")
def tiny_demo(tmp_path_factory):
    """The demo, with a two-layer BERT. Tests must not change it."""
    from polyspark.demo import demo_config
    from polyspark.pipeline.stages import run_pipeline

    output = tmp_path_factory.mktemp("tiny") / "run"
    return run_pipeline(
        demo_config(
            str(output), [f"encoder.model={TINY}", "encoder.layers=[2, 1]", "models=[random, decont, aggr, mpro]"]
        )
    )


@pytest.fixture(scope="session")
def bert_demo(tmp_path_factory):
    """The demo as users get it. Tests must not change it."""
    from polyspark.demo import demo_config
    from polyspark.pipeline.stages import run_pipeline

    return run_pipeline(demo_config(str(tmp_path_factory.mktemp("bert") / "demo")))


@pytest.fixture(scope="session")
def spacy_pipelines():
    for name in ("en_core_web_sm", "de_core_news_sm"):
        if find_spec(name) is None:
            pytest.skip(f"needs a spaCy pipeline: python -m spacy download {name}")
