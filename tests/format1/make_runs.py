"""Writes runs.tar.xz: two small runs in format 1, their inputs, and what the release itself read from them.

The archive stands for what users have stored, so it is never made again with later code. It was made with commit
5c4c8ac installed: python make_runs.py /tmp/format1 runs.tar.xz
"""

import os
import re
import subprocess
import sys
import tarfile
from pathlib import Path

import pyarrow.parquet as pq
import torch
import transformers
import yaml

import polyspark
import polyspark.demo

TARGETS = ["freeze", "grill", "jump"]
MODELS = ["adaptive", "mpro", "crp", "birch-nn"]
COMMON = {
    "corpora": [{"name": "texts", "path": "texts", "format": "conllu"}],
    "targets": {"words": TARGETS},
    "mpro": {"k": 2},
    "adaptive": {"distance": 0.45, "least_contexts": 2},
}
CONFIGS = {
    "hub": COMMON
    | {
        "output": "hub",
        "encoder": {"model": "google/bert_uncased_L-2_H-128_A-2", "layers": [2], "precision": "float32"},
        "models": MODELS,
        "skipgram": {"dimensions": 16, "min_count": 3, "epochs": 5, "threads": 1},
        "senses": {"most": 3, "crp_gamma": 2},
        "evaluate": {"classes": "classes.txt", "k_range": [2, 3], "seeds": 2},
    },
    "folder": COMMON
    | {
        "output": "folder",
        "encoder": {"model": "encoder", "layers": [1], "precision": "float32"},
        "models": ["mpro"],
    },
}


def command(*arguments):
    return subprocess.run([sys.executable, "-m", "polyspark", *arguments], check=True, stdout=subprocess.PIPE).stdout


def fix_time(path):
    """Whole seconds survive the archive, and a run knows its inputs by their times."""
    os.utime(path, (1_700_000_000, 1_700_000_000))


def write_text(name, sentences):
    Path("texts", name).write_text("".join(f"{sentence}\n\n" for sentence in sentences))
    fix_time(Path("texts", name))


def write_encoder(text):
    """A BERT of one layer with random weights, whose vocabulary is the words of the text."""
    words = sorted(set(re.findall(r"(?m)^\d+\t(\w+)\t", text.lower())))
    vocabulary = {word: n for n, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words])}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained("encoder")
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.BertConfig(vocab_size=len(vocabulary), max_position_embeddings=64, **sizes)
    transformers.BertModel(config).save_pretrained("encoder")
    for file in Path("encoder").iterdir():
        fix_time(file)


def write_expected():
    run = polyspark.open_run("hub")
    plain = ["counts", "contexts", "vectors", "changes", "metrics", "comparisons", "sweep", "sense_figures"]
    tables = {name: getattr(run, name)() for name in plain}
    for model in MODELS:
        tables |= {f"{name} {model}": getattr(run, name)(model) for name in ("senses", "assignments", "classes")}
        Path(f"expected/show {model}.json").write_bytes(command("show", "hub", "freeze", "--model", model, "--json"))
    tables["words birch-nn"] = run.words("birch-nn")
    for name, table in tables.items():
        pq.write_table(table, f"expected/{name}.parquet", compression="none")
    Path("expected/status.json").write_bytes(command("status", "hub", "--json"))
    command("export", "hub", "--output", "expected/export", "--format", "csv")


def main(folder, archive):
    for name in ("texts", "expected"):
        (folder / name).mkdir(parents=True)
    os.chdir(folder)
    sentences = (Path(polyspark.demo.__file__).parent / "corpus.conllu").read_text().strip().split("\n\n")
    uses = [each for each in sentences if re.search(f"\t({'|'.join(TARGETS)})\tVERB", each)]
    later = uses[::3]
    Path("classes.txt").write_text("cooking\tfreeze\tgrill\nchange of amount\tfreeze\tjump\n")
    write_encoder("\n".join(uses))
    first = [each for each in uses + sentences[::4] if each not in later]
    for name, members in [("first.conllu", first), ("second.conllu", later)]:
        write_text(name, members)
        for run, settings in CONFIGS.items():
            Path(f"{run}.yaml").write_text(yaml.safe_dump(settings))
            command("run", f"{run}.yaml")
    command("tag", "hub", "texts", "--output", "tagged")
    write_expected()
    with tarfile.open(archive, "w:xz") as packed:
        for path in sorted(Path().iterdir()):
            packed.add(path, filter=lambda entry: entry.replace(uname="", gname="", deep=False))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]).absolute())
