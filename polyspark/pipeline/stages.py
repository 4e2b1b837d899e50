"""Runs the stages that are out of date, and then publishes them all at once."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from polyspark import __version__
from polyspark.config.settings import SKIPGRAM_MODELS, Config
from polyspark.corpus.listing import list_files, select_files
from polyspark.engines.choice import lazily, sampling_engine
from polyspark.errors import PolysparkError, StoredFileError, without_credentials
from polyspark.evaluation.gold.sets import read_gold_sets
from polyspark.evaluation.stage import Evaluation, evaluation_name
from polyspark.io.whole_files import draft_name
from polyspark.models.index.stage import build_index
from polyspark.models.index.vocabulary import load_vocabulary
from polyspark.progress import Progress, silent
from polyspark.run import Run
from polyspark.sampling.stage import Sampling
from polyspark.sampling.targets import choose_targets
from polyspark.senses.stage import Induction, Models
from polyspark.store.contents import Contents
from polyspark.store.fingerprint import fingerprint
from polyspark.store.folder import FORMAT_VERSION, RunFolder
from polyspark.store.job import Job
from polyspark.store.lock import Writer, sole_writer
from polyspark.store.records import MANIFEST, REPORT, Manifest, Stage
from polyspark.store.repair import has_report, is_damaged, remove_damaged
from polyspark.store.rescans import add_editions


class Inputs:
    """All that can be checked at once is checked here, before the long work and before anything is written."""

    def __init__(self, job: Job) -> None:
        config = job.config
        if "/runtime_resources/working_dir_files/" in config.output:
            raise PolysparkError(f"{config.output}: Ray deletes a job's working folder; give an absolute output")
        self.golds = read_gold_sets(config)
        targets = choose_targets(config.targets, self.golds.words)
        self.files, self.passed_over = list_files(config)
        self.sampling = Sampling(job, self.files, targets)
        self.needs_index = any(name in SKIPGRAM_MODELS for name in config.models)
        self.models = None if job.until == "sample" else Models(job)


def run_pipeline(
    config: Config,
    until: Stage = "evaluate",
    progress: Progress = silent,
    *,
    accept_loss: bool = False,
    verify: bool = False,
) -> Run:
    """Run the stages that are out of date or have lost a file, and publish them.

    `verify` reads every stored file first. Otherwise that is done only once a stage has met a damaged one.
    """
    job = Job(config, until, progress, accept_loss)
    inputs = Inputs(job)
    job.folder.claim()
    try:
        with sole_writer(job.folder) as writer:
            remove_damaged(job.contents, thorough=verify)
            return _publish(job, writer, _run_stages(job, inputs))
    except StoredFileError as error:
        if verify or not job.folder.exists(error.file) or not is_damaged(job.contents, error.file):
            raise
    return run_pipeline(config, until, progress, accept_loss=accept_loss, verify=True)


def mark_for_rescan(config: Config, wanted: Sequence[str]) -> None:
    """Have the next command take some corpus files for changed, whatever their sizes and times say."""
    files, folder = list_files(config)[0], RunFolder(config.output)
    stamps = [file.stamp for each in wanted for file in select_files(files, each)]
    folder.claim()
    with sole_writer(folder):
        add_editions(folder, stamps)


def last_induction_of(contents: Contents) -> str | None:
    """Return the name of the record that sense ids go on from, even if the manifest is lost."""
    if manifest := contents.manifest():
        return manifest.last_induction
    never_published = MANIFEST not in contents.files and contents.unfinished and not contents.folder.exists(REPORT)
    return None if never_published else contents.newest("stages/induce-")


def _run_stages(job: Job, inputs: Inputs) -> Manifest:
    stages, last_induction = {"sample": inputs.sampling.name}, last_induction_of(job.contents)
    before, settings = job.contents.manifest(), job.config.stored_form()
    encoder_names = dict(before.encoder_names) if before else {}
    reads_in_python = any(file.format.runs_in_python for file in inputs.files)
    with lazily(partial(sampling_engine, reads_in_python=reads_in_python), job.config) as engine:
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
        if checkpoint := inputs.models.checkpoint:
            settings["encoder"]["model"] = checkpoint.model  # so that no later default or working folder changes it
            encoder_names |= {checkpoint.content: checkpoint.identity} if checkpoint.content else {}
        if job.until == "evaluate":
            stages["evaluate"] = evaluation_name(job.config, golds, sample, induction.name)
            Evaluation(job, golds, sample, induced).run(stages["evaluate"])
    return Manifest(
        format_version=FORMAT_VERSION,
        polyspark_version=__version__,
        published=datetime.now(UTC).isoformat(timespec="seconds"),
        settings=settings,
        stages=stages,
        counters=job.counters,
        passed_over=list(map(without_credentials, inputs.passed_over)),
        index=index.name if index else None,
        last_induction=last_induction,
        last_complete=None,
        encoder_names=encoder_names,
    )


def _publish(job: Job, writer: Writer, manifest: Manifest) -> Run:
    """Write the manifest, keeping of the earlier one whatever still holds."""
    before = job.contents.manifest()
    unchanged = before is not None and manifest.stages.items() <= before.stages.items()
    if before and unchanged:
        manifest.report = before.report
        if len(manifest.stages) < len(before.stages):  # the later stages still fit
            manifest.stages, manifest.settings = before.stages, before.settings
            manifest.index = manifest.index or before.index
    if before and "evaluate" not in manifest.stages:
        manifest.last_complete = before if "evaluate" in before.stages else before.last_complete
    run = Run(job.folder.location, manifest)
    if job.until == "evaluate" and (job.has_worked or not has_report(job.folder, manifest)):
        _publish_with_report(run, writer)
    else:
        writer.publish(manifest.model_dump_json().encode())
    job.finish(has_new_result=not unchanged)
    return run


def _publish_with_report(run: Run, writer: Writer) -> None:
    """The page is written first, so that a failure publishes nothing, but gets its name only after the manifest."""
    from polyspark.report.page import render_report  # an idle run need not import it

    page, draft = render_report(run).encode(), draft_name()
    run.manifest.report = fingerprint(page)
    run.folder.write(draft, page)
    try:
        writer.publish(run.manifest.model_dump_json().encode())
        run.folder.move(draft, REPORT)
    except BaseException:
        with suppress(PolysparkError):
            run.folder.delete(draft)
        raise
