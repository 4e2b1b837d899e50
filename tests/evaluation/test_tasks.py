"""What the evaluate stage and the report rely on in every evaluation task."""

import subprocess
import sys

import pytest

from polyspark.config.settings import Evaluate
from polyspark.evaluation.gold.sets import read_gold_sets
from polyspark.evaluation.tasks.table import TASKS, task_class
from polyspark.report.scores import score_tables

from corpora import conllu
from running import run

PAIRS = "grill\tfreeze\t5\njump\tclimb\t9\ngrill\tjump\t1\nfreeze\tclimb\t2\n"
USES = "".join(f"freeze,the lake froze {n} ,2,0\nfreeze,they will freeze {n} ,2,1\n" for n in range(10))
GOLD = {
    "similarity": PAIRS,
    "compositionality": PAIRS,
    "classes": "1\tfreeze\tgrill\n2\tjump\tclimb\n",
    "nonliteral": f"verb,sentence,index,label\n{USES}",
    "senses": "".join(f"{verb}.v {verb}{n} s{n % 2}\n" for verb in ("freeze", "grill") for n in range(4)),
}


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    """A run with a gold set for every task. The key's documents are in a corpus of their own."""
    folder = tmp_path_factory.mktemp("tasks")
    for name, text in GOLD.items():
        (folder / name).write_text(text)
    documents = [
        f"# newdoc id = {verb}{n}\n" + conllu(f"We {verb}/{verb} it{' again' * n}")
        for verb in ("freeze", "grill", "jump", "climb")
        for n in range(4)
    ]
    (folder / "corpus").write_text("".join(documents))
    evaluate = {name: str(folder / name) for name in GOLD}
    return run(folder / "run", folder / "corpus", targets={}, evaluate=evaluate, models=["aggr", "mpro"], mpro={"k": 2})


@pytest.mark.parametrize("name", TASKS)
def test_every_task_keeps_the_contract(scored, name):
    assert not task_class(name).gold_files(Evaluate())
    assert Evaluate(**{name: "gold"}).has_gold

    task = read_gold_sets(scored.config()).tasks[name]
    assert [gold.name for gold in task.golds] == [name]
    assert set(task.words()) and set(task.words()) <= set(scored.sample.verbs)
    task.check_coverage(scored.sample.verbs, scored.sample.verbs)
    # The stage's fingerprint rests on this.
    assert repr(task) == repr(read_gold_sets(scored.config()).tasks[name]) != repr(task_class(name)([]))

    assert {task.compared_metric, *task.without_chance} <= task.metric_names.keys()
    rows = [row for row in scored.metrics().to_pylist() if row["task"] == name and row["k_choice"] in (None, "gold")]
    for model in ("aggr", "mpro"):
        by_metric = {row["metric"]: row for row in rows if row["model"] == model}
        assert task.metric_names.keys() - {"largest_share"} <= by_metric.keys()  # no verb here has one gold sense
        assert (by_metric[task.compared_metric]["gold"], by_metric[task.compared_metric]["coverage"]) == (name, 1)
    assert by_metric[task.compared_metric]["baseline"]

    [table] = [table for table in score_tables(scored, details=False) if table.title.startswith(f"{name}: {name}")]
    assert task.metric_names[task.compared_metric] in table.headings
    assert table.caption.startswith(task.caption)
    assert {len(cells) for cells in table.rows.values()} == {len(table.headings)}


def test_showing_scores_imports_nothing_that_only_scoring_needs():
    heavy = {
        "sklearn",
        "scipy.stats",
        "scipy.sparse",
        "joblib",
        "polyspark.config.settings",
        "polyspark.clustering",
        "polyspark.corpus.reader",
    }
    code = (
        "import sys, polyspark.report.scores; from polyspark.evaluation.tasks.table import TASKS, task_class; "
        f"[task_class(name) for name in TASKS]; print({heavy} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "set()\n"
