"""Runs the stages that are out of date, and then publishes them all at once."""

from datetime import UTC, datetime
from typing import Literal

from polyspark import __version__
from polyspark.config import SKIPGRAM_MODELS, Config
from polyspark.corpus.listing import list_files
from polyspark.engines.choice import lazily, sampling_engine
from polyspark.errors import PolysparkError, without_credentials
from polyspark.evaluation.gold_sets import read_gold_sets
from polyspark.evaluation.stage import Evaluation, evaluation_name
from polyspark.job import Job
from polyspark.progress import Progress, silent
from polyspark.run import Run
from polyspark.sampling.stage import Sampling
from polyspark.sampling.targets import choose_targets
from polyspark.senses.stage import Induction, Models
from polyspark.skipgram.index import build_index
from polyspark.skipgram.vocabulary import load_vocabulary
from polyspark.store.folder import FORMAT_VERSION
from polyspark.store.lock import Writer, sole_writer
from polyspark.store.records import MANIFEST, REPORT, Manifest

Stage = Literal["sample", "induce", "evaluate"]


class Inputs:
    """All that can be checked at once is checked here, before the long work and before anything is written."""

    def __init__(self, job: Job, until: Stage) -> None:
        config = job.config
        if "/runtime_resources/working_dir_files/" in config.output:
            raise PolysparkError(f"{config.output}: Ray deletes a job's working folder; give an absolute output")
        self.golds = read_gold_sets(config)
        targets = choose_targets(config.targets, self.golds.words)
        self.files, self.passed_over = list_files(config)
        self.sampling = Sampling(job, self.files, targets)
        self.needs_index = any(name in SKIPGRAM_MODELS for name in config.models)
        self.models = None if until == "sample" else Models(job)


def run_pipeline(config: Config, until: Stage = "evaluate", progress: Progress = silent) -> Run:
    job = Job(config, progress)
    inputs = Inputs(job, until)
    job.folder.claim()
    with sole_writer(job.folder) as writer:
        before = job.folder.read_record(MANIFEST, Manifest)
        manifest = _run_stages(job, inputs, until, before)
        return _publish(job, writer, manifest, before)


def _run_stages(job: Job, inputs: Inputs, until: Stage, before: Manifest | None) -> Manifest:
    stages, last_induction = {"sample": inputs.sampling.name}, before.last_induction if before else None
    with lazily(sampling_engine, job.config) as engine:
        sample = inputs.sampling.run(engine)
        index = build_index(job, engine, inputs.files, list(sample.verbs)) if inputs.needs_index else None
    if inputs.models:
        golds = inputs.golds
        golds.check_coverage(
            sample.verbs, load_vocabulary(job.folder, index.vocabulary).all_lemmas() if index else sample.verbs
        )
        induction = Induction(job, inputs.models, sample, index.name if index else None, last_induction)
        induced = induction.run()
        stages["induce"] = last_induction = induction.name
        if until == "evaluate":
            stages["evaluate"] = evaluation_name(job.config, golds, sample, induction.name)
            Evaluation(job, golds, sample, induced).run(stages["evaluate"])
    return Manifest(
        format_version=FORMAT_VERSION,
        polyspark_version=__version__,
        published=datetime.now(UTC).isoformat(timespec="seconds"),
        settings=job.config.stored_form(),
        stages=stages,
        counters=job.counters,
        passed_over=list(map(without_credentials, inputs.passed_over)),
        index=index.name if index else None,
        last_induction=last_induction,
        last_complete=None,
    )


def _publish(job: Job, writer: Writer, manifest: Manifest, before: Manifest | None) -> Run:
    unchanged = before is not None and manifest.stages.items() <= before.stages.items()
    if before and unchanged and len(manifest.stages) < len(before.stages):  # the later stages still fit
        manifest.stages, manifest.settings = before.stages, before.settings
        manifest.index = manifest.index or before.index
    if before and "evaluate" not in manifest.stages:
        manifest.last_complete = before if "evaluate" in before.stages else before.last_complete
    run = Run(job.folder.location, manifest)
    if "evaluate" in manifest.stages and not (unchanged and job.folder.exists(REPORT)):
        from polyspark.report.page import render_report  # an idle run need not import it

        page = render_report(run).encode()
        writer.confirm()
        job.folder.write(REPORT, page)
    writer.publish(manifest.model_dump_json().encode())
    return run
