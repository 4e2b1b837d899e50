"""What a command would redo, and why. Nothing is written, and no engine or model is started."""

from collections.abc import Iterator, Sequence
from typing import Any

from polyspark.config.settings import Config
from polyspark.corpus.splits import split_files
from polyspark.evaluation.stage import evaluation_name
from polyspark.models.index.stage import index_name
from polyspark.pipeline.stages import Inputs, last_induction_of
from polyspark.report.summary import variant_name
from polyspark.sampling.scans import finished_scans
from polyspark.sampling.stratum import Stratum
from polyspark.senses.stage import Induction
from polyspark.store.job import Job
from polyspark.store.records import TRAINED, SampleRecord, Stage

_MOST_NAMES = 5
_SECTIONS = {
    "sample": ("seed", "language", "targets", "sample"),
    "induce": ("seed", "models", "encoder", "mpro", "adaptive", "static", "skipgram", "senses"),
    "evaluate": ("seed", "models", "classes", "evaluate"),
}


def plan_pipeline(config: Config, until: Stage = "evaluate") -> dict[str, list[str]]:
    """For each stage its lines; none if it is up to date."""
    job = Job(config, until)
    inputs = Inputs(job)
    job.folder.is_run()  # refuses a folder that holds something else
    contents, before, settings = job.contents, job.contents.manifest(), config.stored_form()
    if inputs.models and inputs.models.checkpoint:
        settings["encoder"]["model"] = inputs.models.checkpoint.model

    def explained(stage: str, work: list[str], otherwise: str) -> list[str]:
        earlier = before and (before if stage in before.stages else before.last_complete)
        causes = _changed_settings(earlier.settings, settings, _SECTIONS[stage]) if earlier else []
        if earlier and (faults := contents.faults([earlier.stages[stage]])):
            causes.append(f"{len(faults):,} of its file(s) are lost or damaged: {_listed(list(faults))}")
        return [*work, *(f"because {cause}" for cause in causes or [otherwise if earlier else "it has not been run"])]

    plan: dict[str, list[str]] = {"sample": []}
    sample = contents.read_whole(inputs.sampling.name, SampleRecord)
    if sample is None:
        changed = any(stratum.new_files or stratum.removed_files for stratum in inputs.sampling.strata)
        cause = "the corpora changed" if changed else "the list of targets changed"
        work = [line for stratum in inputs.sampling.strata for line in _scanning_work(stratum)]
        plan["sample"] = explained("sample", [*dict.fromkeys(work), "merge the verbs' samples"], cause)
    index = index_name(job, inputs.files, list(sample.verbs)) if sample and inputs.needs_index else None
    if inputs.needs_index and not (index and not contents.faults([index])):
        plan["sample"].insert(0, "index the files that have not been, for the skip-gram models")
    if inputs.models is None:
        return plan

    evaluation = None
    if sample is None:
        work = ["encode the contexts that are new to the sample, and induce the verbs whose sample changes"]
        work += [f"train {', '.join(inputs.models.skipgram)}"] * inputs.needs_index
        plan["induce"] = explained("induce", work, "the sample may change")
    else:
        induction = Induction(job, inputs.models, sample, index, last_induction_of(contents))
        evaluation = evaluation_name(config, inputs.golds, sample, induction.name)
        plan["induce"] = []
        if contents.faults([induction.name]):
            cause = "the sample, the indexed text or a model's own files changed"
            plan["induce"] = explained("induce", list(_induction_work(job, induction)), cause)
    if until == "evaluate":
        cause = "the senses may change" if plan["induce"] else "the senses or a gold file changed"
        done = evaluation and not contents.faults([evaluation])
        plan["evaluate"] = [] if done else explained("evaluate", ["form classes, score, and write the report"], cause)
    return plan


def _scanning_work(stratum: Stratum) -> Iterator[str]:
    pool = stratum.pool
    gone = {pool.files[key].label for key in stratum.removed_files}
    _, splits = finished_scans(stratum.scanner_of_new_files(), split_files(stratum.new_files))
    unscanned = list(dict.fromkeys(split.file.label for split in splits))
    for verb, kind, labels in [
        ("scan", "new", [label for label in unscanned if label not in gone]),
        ("scan", "changed", [label for label in unscanned if label in gone]),
        ("drop", "removed", sorted(gone - {file.label for file in stratum.new_files})),
    ]:
        if labels:
            yield f"{verb} {len(labels):,} {kind} file(s): {_listed(labels)}"
    if len(gone) < len(pool.files) and (gone or not stratum.new_files):
        yield "scan other files only for verbs that are new, or left with too few contexts in reserve"


def _induction_work(job: Job, induction: Induction) -> Iterator[str]:
    encodings = induction.encodings
    vectors = {source: encoding.stored() for source, encoding in encodings.items()}
    if count := max((sum(task.new_contexts for task in each.tasks(1)) for each in encodings.values()), default=0):
        yield f"encode {count:,} context(s)"
    if untrained := [name for name, home in induction.trainings.items() if not job.folder.exists(f"{home}/{TRAINED}")]:
        yield f"train {', '.join(untrained)}"
    for (model, layer), shelf in induction.shelves.items():
        stock = shelf.stock()
        if verbs := [
            lemma for lemma, verb in induction.inputs((model, layer), vectors).items() if verb.key not in stock
        ]:
            yield f"induce {len(verbs):,} verb(s) with {variant_name(model, layer)}: {_listed(verbs)}"
    yield "match the senses with the published ones"


def _changed_settings(old: dict[str, Any], new: dict[str, Any], keys: Sequence[str]) -> list[str]:
    changes = []
    for key in keys:
        was, now = old.get(key), new.get(key)
        if isinstance(was, dict) and isinstance(now, dict):
            changes += [f"{key}.{change}" for change in _changed_settings(was, now, list(now))]
        elif was != now and key not in ("device", "threads"):
            change = f"{key} changed from {was} to {now}"
            changes.append(change if len(change) < 200 else f"{key} changed")
    return changes


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:_MOST_NAMES]) + (", …" if len(names) > _MOST_NAMES else "")
