"""How well senses stay through updates, and what edits gain and cost.

python benchmarks/editing.py updates|growth|planted|review|seeds RUN WORK
python benchmarks/editing.py speed RUN WORK

RUN is left as it is. For the first five it is a run on one CoNLL-U file with gold senses, such as those that
`benchmarks/adaptive.py senses` leaves for the dev and the test half. Its features are used again, and those that
it lacks are kept in the folder WORK. For `speed` it is any run with classes.
"""

import gzip
import pickle
import random
import resource
import shutil
import subprocess
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from polyspark import edit_run, open_run
from polyspark.config.file import build_config
from polyspark.evaluation.gold.sets import read_gold_sets
from polyspark.evaluation.tasks.senses import agreement
from polyspark.models.adaptive.reading import WindowReader
from polyspark.pipeline.stages import run_pipeline
from polyspark.run import Run
from polyspark.store.shards import read_shards

from adaptive import as_conllu

SLICES = 100
LINES = 10
PLANTED = 10


def reuse_features(source: Run, file: Path) -> None:
    """Have the reader encode only the contexts that neither the source nor an earlier call has had."""
    known = pickle.loads(file.read_bytes()) if file.exists() else None
    stored = pa.concat_tables(read_shards(source.folder, source.induction.features["windows"][0].values()))
    tables, encode = [stored, *([known] if known else [])], WindowReader.read

    def read(reader: WindowReader, contexts: pa.Table, layers: list[int], threads: int) -> Any:
        ids = contexts["context_id"].to_numpy()
        lacking = contexts.filter(~np.isin(ids, pa.concat_tables(tables)["context_id"]))
        if len(lacking):
            encoded, found = encode(reader, lacking, [0], threads)
            tables.append(found[0].add_column(0, "context_id", lacking["context_id"].filter(encoded)))
            file.write_bytes(pickle.dumps(pa.concat_tables(tables[1:]).cast(stored.schema).combine_chunks()))
        every = pa.concat_tables(table.cast(stored.schema) for table in tables)
        rows = pa.compute.index_in(contexts["context_id"], every["context_id"])
        return rows.is_valid().to_numpy(), {0: every.take(rows.drop_null()).drop_columns("context_id")}

    WindowReader.read = read
    WindowReader.use = lambda reader: source.induction.encoded_with[0]


class Experiment:
    """A corpus in a hundred slices of running text, which come in a random order."""

    def __init__(self, location: str, work: str) -> None:
        self.source = open_run(location)
        self.work = Path(work, self.source.folder.name)
        self.work.mkdir(parents=True, exist_ok=True)
        reuse_features(self.source, self.work / "features.pickle")
        [gold] = read_gold_sets(self.source.config()).tasks["senses"].golds
        self.gold = dict(zip(*(gold.uses[name].to_pylist() for name in ("context_id", "gold")), strict=True))
        with gzip.open(self.source.settings["corpora"][0]["path"], "rt", encoding="utf-8") as stream:
            self.sentences = stream.read().strip().split("\n\n")
        bounds = np.linspace(0, len(self.sentences), SLICES + 1).astype(int)
        self.slices = [self.sentences[bounds[n] : bounds[n + 1]] for n in range(SLICES)]
        random.Random(0).shuffle(self.slices)
        self.restart()

    def restart(self) -> None:
        for name in ("texts", "run"):
            shutil.rmtree(self.work / name, ignore_errors=True)
        (self.work / "texts").mkdir()

    def add(self, name: str, sentences: list[str], until: str = "induce") -> Run:
        (self.work / "texts" / f"{name}.conllu").write_text("\n\n".join(sentences) + "\n\n", "utf-8")
        corpus = {"name": "gold", "path": str(self.work / "texts"), "format": "conllu"}
        settings = self.source.settings | {"output": str(self.work / "run"), "corpora": [corpus], "evaluate": {}}
        return run_pipeline(build_config(settings), until)

    def add_slices(self, start: int, stop: int, until: str = "induce") -> Run:
        return self.add(str(start), [each for part in self.slices[start:stop] for each in part], until)

    def copy(self) -> Run:
        shutil.rmtree(self.work / "run", ignore_errors=True)
        shutil.copytree(self.source.folder.location, self.work / "run")
        return run_pipeline(self.source.config([f"output={self.work / 'run'}"]), "induce")

    def by_verb(self, run: Run) -> dict[str, dict[int, str]]:
        """Return the senses of the contexts that have gold, for the verbs with two or more gold senses."""
        verbs = defaultdict(dict)
        for row in run.assignments().to_pylist():
            if row["context_id"] in self.gold:
                verbs[row["lemma"]][row["context_id"]] = row["sense_id"]
        return {lemma: senses for lemma, senses in verbs.items() if len(set(map(self.gold.get, senses))) > 1}

    def ari(self, senses: dict[int, str], without: Any = ()) -> float:
        contexts = [context for context in senses if context not in without]
        return agreement([self.gold[each] for each in contexts], [senses[each] for each in contexts]).ari


def senses_of(run: Run, lemma: str | None = None) -> dict[int, str]:
    return dict(
        zip(*(run.assignments(lemma=lemma)[name].to_pylist() for name in ("context_id", "sense_id")), strict=True)
    )


def classes_of(run: Run) -> dict[str, int]:
    return {row["sense_id"]: row["class_id"] for row in run.classes().to_pylist() if row["strongest"]}


def share_kept(before: dict[Any, Any], after: dict[Any, Any]) -> float:
    return float(np.mean([before[key] == after[key] for key in before.keys() & after.keys()]))


def mean_and_error(values: Any) -> str:
    return f"{np.mean(values):+.3f} (standard error {np.std(values, ddof=1) / np.sqrt(len(values)):.3f})"


def updates(experiment: Experiment) -> None:
    runs = [experiment.add_slices(0, SLICES - 10, "evaluate")]
    runs += [experiment.add_slices(n, n + 1, "evaluate") for n in range(SLICES - 10, SLICES)]
    for what, read in [("contexts keep their sense", senses_of), ("senses keep their class", classes_of)]:
        states = list(map(read, runs))
        worst = min(map(share_kept, states, states[1:]))
        print(f"{share_kept(states[0], states[-1]):.2%} of {what} over ten updates, and {worst:.2%} in the worst one")
    appeared = sum(update.appeared for update in runs[-1].induction.updates)
    print(f"{len(runs[0].senses())} senses of {len(runs[0].sample.verbs)} verbs at first; {appeared} appeared")


def growth(experiment: Experiment, *steps: str) -> None:
    """`steps` are the percentages of the text, by default 10 and 100."""
    bounds = [0, *map(int, steps or (10, 100))]
    grown = [experiment.add_slices(bounds[n], bounds[n + 1]) for n in range(len(bounds) - 1)]
    kept = share_kept(senses_of(grown[0]), senses_of(grown[-1]))
    ours = [experiment.ari(senses) for senses in experiment.by_verb(grown[-1]).values()]
    experiment.restart()
    scratch = [experiment.ari(senses) for senses in experiment.by_verb(experiment.add_slices(0, bounds[-1])).values()]
    print(f"{len(ours)} verbs: ARI {np.mean(ours):.3f} grown by {bounds[1:]}%, {np.mean(scratch):.3f} from scratch:")
    print(f"  {mean_and_error(np.subtract(ours, scratch))}; {kept:.1%} of the first contexts kept their sense")


def planted(experiment: Experiment) -> None:
    """A verb's sample comes without its second gold sense at first, and then ten uses of that sense are added."""
    source, withheld = experiment.source, {}
    for lemma, senses in experiment.by_verb(source).items():
        gold, count = Counter(map(experiment.gold.get, senses)).most_common(2)[1]
        if count >= PLANTED:
            withheld[lemma] = gold
    old_text, new_text = [], []
    for lemma, gold in withheld.items():
        uses = source.contexts(lemma).to_pylist()
        old_text += [as_sentence(use) for use in uses if experiment.gold.get(use["context_id"]) != gold]
        new_text += [as_sentence(use) for use in uses if experiment.gold.get(use["context_id"]) == gold][:PLANTED]
    old = senses_of(experiment.add("old", old_text))
    for name in ("an update", "a run from scratch"):
        run, found = experiment.add("new", new_text), 0
        for lemma in withheld:
            senses = senses_of(run, lemma)
            [(best, size)] = Counter(sense for context, sense in senses.items() if context not in old).most_common(1)
            is_own = 2 * size > Counter(senses.values())[best] and 2 * size >= PLANTED
            found += is_own and (name != "an update" or best not in old.values())
        print(f"In {name}, {found} of {len(withheld)} planted meanings have a sense of their own")
        if name == "an update":
            print(f"  {share_kept(old, senses_of(run)):.2%} of the other contexts kept their sense")
        shutil.rmtree(experiment.work / "run")


def as_sentence(use: dict[str, Any]) -> str:
    return as_conllu(use | {"pos": "verb", "sense": "_"}).strip()


def review(experiment: Experiment) -> None:
    """The reviewer confirms a line's sense if no other gold sense has claimed that, and else moves the line."""
    start = experiment.by_verb(experiment.copy())
    for name in ("offered", "random"):
        editor, gains, bases = edit_run(experiment.copy().folder.location), [], []
        for lemma, senses in start.items():
            offered = editor.review(lemma)["context_id"].to_pylist()
            lines = offered if name == "offered" else random.Random(lemma).sample(list(senses), LINES)
            claimed, now, curve = {}, senses, []
            for line in lines:
                if gold := experiment.gold.get(line):
                    unclaimed = now[line] if now[line] not in claimed.values() else f"{lemma}#new"
                    edited = senses_of(editor.move(line, claimed.get(gold, unclaimed)), lemma)
                    now = {context: edited[context] for context in senses}
                    claimed[gold] = now[line]
                curve.append(experiment.ari(now, without=lines))
            bases.append(experiment.ari(senses, without=lines))
            gains.append(np.pad(curve, (0, LINES - len(curve)), "edge") - bases[-1])
        curve = np.mean(bases) + np.mean(gains, axis=0)
        print(f"{len(start)} verbs, {name} lines; ARI on the other lines after 0 to {LINES} answers:")
        print(" ", *(f"{each:.3f}" for each in [np.mean(bases), *curve]), mean_and_error(np.array(gains)[:, -1]))


def seeds(experiment: Experiment) -> None:
    """Each gold sense with five sampled uses or more is seeded with two of them."""
    run = experiment.copy()
    start, rows, examples = experiment.by_verb(run), ["lemma\tlabel\texample"], set()
    for lemma in start:
        by_gold = defaultdict(list)
        for use in run.contexts(lemma).to_pylist():
            if use["context_id"] in experiment.gold and not set('[]"') & set(use["text"]):
                by_gold[experiment.gold[use["context_id"]]].append(use)
        for gold, uses in by_gold.items():
            for use in uses[:2] if len(uses) >= 5 else []:
                text, left, right = use["text"], use["start"], use["end"]
                rows.append(f"{lemma}\t{gold}\t{text[:left]}[{text[left:right]}]{text[right:]}")
                examples.add(use["context_id"])
    (experiment.work / "seeds.tsv").write_text("\n".join(rows), "utf-8")
    seeded = experiment.by_verb(edit_run(run.folder.location).seed(experiment.work / "seeds.tsv"))
    before, after = ([experiment.ari(each[lemma], examples) for lemma in start] for each in (start, seeded))
    print(f"{len(start)} verbs: ARI on the other lines {np.mean(before):.3f}, and {np.mean(after):.3f} with seeds:")
    print(f"  {mean_and_error(np.subtract(after, before))}")


def speed(location: str, work: str) -> None:
    """Each edit is a process of its own, as a user starts it."""
    copy = Path(work, "speed")
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(location, copy)
    source = open_run(copy)
    run = run_pipeline(source.config(["evaluate.classes=[]", f"targets.words={list(source.sample.verbs)!r}"]))
    lemma = max(run.sample.verbs, key=lambda each: run.inventory().verbs[each].rows)
    first, second, third = run.senses(lemma=lemma)["sense_id"].to_pylist()[:3]
    line = str(run.contexts(lemma)["context_id"][0])
    print(f"{len(run.sample.verbs)} verbs, {run.inventory().size} senses; editing {lemma}")
    for edit in [
        ["label", first, "a name"], ["merge", first, second], ["split", first], ["move", line, third], ["drop", third],
        ["senses", lemma, "6"], ["undo"], ["label-class", "1", "a name"], ["merge-classes", "1", "2"],
        ["review", lemma],
    ]:  # fmt: skip
        began, used = time.perf_counter(), cpu_of_children()
        subprocess.run([sys.executable, "-m", "polyspark", "edit", copy, *edit], check=True, capture_output=True)
        print(f"{edit[0]:14}{time.perf_counter() - began:.2f} s, and {cpu_of_children() - used:.2f} s of CPU")


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    name, location, work, *rest = sys.argv[1:]
    if name == "speed":
        speed(location, work)
    else:
        experiments = {"updates": updates, "growth": growth, "planted": planted, "review": review, "seeds": seeds}
        experiments[name](Experiment(location, work), *rest)
