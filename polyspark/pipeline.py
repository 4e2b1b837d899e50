"""Runs the stages that are out of date, and then publishes them all at once."""

import json
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from functools import cache
from typing import Literal

from polyspark import __version__
from polyspark.config import SKIPGRAM_MODELS, Config
from polyspark.corpus.splits import list_splits
from polyspark.engines.choice import sampling_engine
from polyspark.errors import PolysparkError, without_credentials
from polyspark.evaluation.gold_sets import read_gold_sets
from polyspark.evaluation.stage import Evaluation
from polyspark.job import Job
from polyspark.progress import Progress, silent
from polyspark.report.page import REPORT, render_report
from polyspark.run import Run
from polyspark.sampling.stage import sample
from polyspark.sampling.targets import choose_targets
from polyspark.senses.stage import Induction
from polyspark.skipgram.index import build_index
from polyspark.skipgram.vocabulary import load_vocabulary
from polyspark.store.folder import FORMAT_VERSION
from polyspark.store.records import MANIFEST, Manifest

Stage = Literal["sample", "induce", "evaluate"]


def run_pipeline(config: Config, until: Stage = "evaluate", progress: Progress = silent) -> Run:
    job = Job(config, progress)
    # All that can be checked at once is checked before the long work.
    if "/runtime_resources/working_dir_files/" in config.output:
        raise PolysparkError(f"{config.output}: Ray deletes a job's working folder; give an absolute output")
    golds = read_gold_sets(config)
    targets = choose_targets(config.targets, golds.words)
    splits, passed_over = list_splits(config)
    induction = None if until == "sample" else Induction(job)
    job.folder.claim()

    stages = {}
    with ExitStack() as started:
        # One Spark serves both passes over the corpora, and is not even imported if neither has work.
        engine = cache(lambda: started.enter_context(closing(sampling_engine(config))))
        stages["sample"], sampled = sample(job, engine, splits, targets)
        needs_index = any(name in SKIPGRAM_MODELS for name in config.models)
        index = build_index(job, engine, splits, list(sampled.verbs)) if needs_index else None
    if induction is not None:
        golds.check_coverage(
            sampled.verbs, load_vocabulary(job.folder, index.vocabulary).all_lemmas() if index else sampled.verbs
        )
        stages["induce"], induced = induction.run(sampled, index)
        if until == "evaluate":
            stages["evaluate"], _ = Evaluation(job, golds, sampled, induced, induction.encoder).run(stages["induce"])
    return _publish(job, stages, passed_over)


def _publish(job: Job, stages: dict[str, str], passed_over: list[str]) -> Run:
    folder = job.folder
    settings = json.loads(without_credentials(job.config.model_dump_json(exclude={"spark": {"conf"}})))
    settings["sample"]["per_target"] = job.config.per_target
    before = folder.read_record(MANIFEST, Manifest)
    unchanged = before is not None and stages.items() <= before.stages.items()
    if before is not None and unchanged and len(stages) < len(before.stages):
        stages, settings = before.stages, before.settings  # the later stages still fit
    manifest = Manifest(
        format_version=FORMAT_VERSION,
        polyspark_version=__version__,
        published=datetime.now(UTC).isoformat(timespec="seconds"),
        settings=settings,
        stages=stages,
        counters=job.counters,
        passed_over=list(map(without_credentials, passed_over)),
    )
    run = Run(folder.location, manifest)
    if "evaluate" in stages and not (unchanged and folder.exists(REPORT)):
        folder.write(REPORT, render_report(run).encode())
    folder.write_record(MANIFEST, manifest)
    return run
