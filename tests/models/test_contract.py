"""What the stages expect of every model in the table."""

import pickle
import re
from collections import Counter

import numpy as np
import pytest

from polyspark.config.file import build_config
from polyspark.models.base import Needs
from polyspark.models.table import MODELS, model_class, model_named, needs_encoder
from polyspark.pipeline.stages import run_pipeline
from polyspark.senses.picking import picker_of
from polyspark.store.repair import verify

from running import DEMO, ROOT, agreement, cli, settings_for

TARGETS = ["bake", "freeze", "grill", "jump"]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """One run of all models."""
    folder = tmp_path_factory.mktemp("contract")
    (folder / "vectors.txt").write_text("".join(f"{verb} {n} 1 {-n}\n" for n, verb in enumerate(TARGETS)))
    settings = settings_for(
        folder / "run",
        models=list(MODELS),
        targets={"words": TARGETS},
        static={"vectors": str(folder / "vectors.txt")},
        adaptive={"least_contexts": 2},
        skipgram={"dimensions": 16, "negatives": 3, "threads": 1},
        evaluate={"classes": str(DEMO / "classes.txt"), "k_range": None, "seeds": 1},
    )
    return run_pipeline(build_config(settings))


@pytest.fixture(params=MODELS)
def name(request):
    return request.param


def test_it_is_described_and_its_baseline_has_one_sense_a_verb(stored, name):
    assert re.fullmatch(r"[a-z0-9_-]+", name)  # it is part of a folder's name
    assert model_class(name).__doc__
    baseline = model_named(name, stored.config()).baseline
    assert baseline is None or len(stored.senses(baseline)) == len(TARGETS)


def test_every_context_has_one_sense_and_the_shares_count_them(stored, name):
    assignments, senses = stored.assignments(name), stored.senses(name).to_pylist()
    assert assignments["context_id"].equals(stored.contexts()["context_id"])
    sizes, sampled = Counter(assignments["sense_id"].to_pylist()), Counter(assignments["lemma"].to_pylist())
    assert [sense["share"] for sense in senses] == [sizes[s["sense_id"]] / sampled[s["lemma"]] for s in senses]
    assert senses == sorted(senses, key=lambda sense: (sense["lemma"], -sense["share"]))
    assert len({sense["sense_id"] for sense in senses}) == len(senses)
    assert np.isfinite([sense["vector"] for sense in senses]).all()


def test_it_gets_what_it_needs_and_no_more(stored, name):
    model, inventory = model_named(name, stored.config()), stored.inventory(name)
    assert inventory.layer == (2 if needs_encoder(model) and model.uses_layers else None)
    assert inventory.words is None or model.needs is Needs.INDEX


def test_it_picks_as_it_assigned_also_on_a_worker(stored, name):
    picker = pickle.loads(
        pickle.dumps(picker_of(stored.config(), stored.sample, stored.induction, stored.inventory(name)))
    )
    contexts = stored.contexts()
    picked = picker.tags(contexts, threads=1)["sense_id"].to_pylist()
    assert np.mean(np.array(picked) == stored.assignments(name)["sense_id"].to_pylist()) >= 0.97
    assert agreement(stored, name) >= 0.97


def test_it_is_classed_scored_shown_and_exported(tmp_path, stored, name):
    assert set(stored.classes(name)["sense_id"].to_pylist()) == set(stored.senses(name)["sense_id"].to_pylist())
    assert name in stored.metrics()["model"].to_pylist()
    assert "freeze#1" in cli("show", stored.folder.location, "freeze", "--model", name).stdout
    cli("export", stored.folder.location, "--model", name, "--output", tmp_path)
    assert "freeze#1" in (tmp_path / "senses.csv").read_text()


def test_all_settings_are_stable_so_that_a_rerun_does_nothing(stored):
    assert not any(dict(run_pipeline(stored.config()).manifest.counters).values())
    assert verify(stored.folder) == {}


def test_only_the_models_the_config_and_the_demo_name_a_model():
    # Two names are also plain words, so those count only as whole strings.
    distinctive = "|".join(name for name in MODELS if name not in ("random", "static"))
    mention = re.compile(rf"""\b({distinctive})\b|["'`](random|static)["'`]""")
    files = [file for file in (ROOT / "polyspark").rglob("*") if file.suffix in (".py", ".js", ".html")]
    outside = [file for file in files if file.relative_to(ROOT).parts[1] not in ("models", "config", "demo")]
    assert len(outside) > 100
    assert [str(file) for file in outside if mention.search(file.read_text())] == []
