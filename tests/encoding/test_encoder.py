import numpy as np
import pytest
import torch
import transformers

from polyspark import PolysparkError
from polyspark.encoding import encoder as encoder_module
from polyspark.encoding.encoder import Encoder
from polyspark.encoding.int8 import Int8Product
from polyspark.encoding.linear import fast_precisions

from running import TINY

BASE = "google-bert/bert-base-uncased"
# Brackets mark the target.
SENTENCES = [
    "They [run] and run.",
    "They run and [run].",
    "[Stir]",
    "A zero\u200bwidth 🙂 naïve soft\u00adhyphen then [defenestrated] the re-run.",
    "We [co-wrote] it, and it sold.",
    "I [do]n't mind it at all.",
    "Before the frost came, the gardener, who had worked there for years, [lifted] every bulb " + "and more " * 40,
]


def unmark(sentences):
    return [s.replace("[", "").replace("]", "") for s in sentences], [(s.find("["), s.find("]") - 1) for s in sentences]


def plain_vectors(name, texts, spans):
    """Sentences by layers by dimensions: one sentence at a time, in float32, by transformers alone."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModel.from_pretrained(name, dtype=torch.float32)
    rows = []
    for text, (start, end) in zip(texts, spans, strict=True):
        inputs = tokenizer(text, return_tensors="pt")
        pieces = sorted({inputs.char_to_token(i) for i in range(start, end)} - {None})
        with torch.no_grad():
            states = model(inputs["input_ids"], output_hidden_states=True).hidden_states
        rows.append(torch.stack([state[0, pieces].mean(0) for state in states]))
    return torch.stack(rows)


def least_cosine(found, expected):
    return min(
        torch.cosine_similarity(torch.tensor(vectors), expected[:, layer]).min().item()
        for layer, vectors in found.layers.items()
    )


@pytest.fixture(scope="module")
def base_expected():
    return plain_vectors(BASE, *unmark(SENTENCES))


@pytest.mark.parametrize("layers", [[8], [0, 4, 12]])
def test_bert_base_agrees_with_transformers(base_expected, layers):
    encoder = Encoder(BASE, depth=max(layers))
    found = encoder.encode(*unmark(SENTENCES), layers, threads=2)
    assert least_cosine(found, base_expected) >= 0.999
    assert np.linalg.norm(found.layers[layers[-1]], axis=1) == pytest.approx(
        base_expected[:, layers[-1]].norm(dim=1).numpy(), rel=0.01
    )
    if layers == [8] and not torch.cuda.is_available():
        assert encoder.precision == [*fast_precisions(torch.device("cpu")), "float32"][0]


def test_float32_on_request():
    encoder = Encoder(TINY, depth=2, precision="float32")
    found, expected = encoder.encode(*unmark(SENTENCES), [1, 2]), plain_vectors(TINY, *unmark(SENTENCES))
    assert found.layers[2] == pytest.approx(expected[:, 2].numpy(), abs=1e-4)


def test_bfloat16_path(monkeypatch):
    if not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        pytest.skip("this processor cannot even emulate bfloat16")
    monkeypatch.setattr(encoder_module, "fast_precisions", lambda device: ["bfloat16"])
    encoder = Encoder(TINY, depth=2, device="cpu")
    assert encoder.precision == "bfloat16"
    assert least_cosine(encoder.encode(*unmark(SENTENCES), [2]), plain_vectors(TINY, *unmark(SENTENCES))) >= 0.999


def test_int8_product_survives_outliers():
    if "int8" not in fast_precisions(torch.device("cpu")):
        pytest.skip("this processor has no 8-bit dot product")
    torch.manual_seed(0)
    rows, weight, bias = torch.randn(20, 768), torch.randn(96, 768), torch.randn(96)
    rows[:, 308], weight[:, 308] = 40, 0
    rows[0] = 0
    expected = rows @ weight.T + bias
    assert ((Int8Product(weight, bias)(rows) - expected).norm(dim=1) / expected.norm(dim=1)).max() < 0.025


def save_random(folder, config):
    torch.manual_seed(0)
    model = transformers.AutoModel.from_config(config)
    for name, parameter in model.named_parameters():
        if "norm" in name.lower():  # or a misplaced norm would go unnoticed
            torch.nn.init.normal_(parameter)
    model.save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(TINY).save_pretrained(folder)
    return str(folder)


SMALL = {"vocab_size": 30522, "hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2, "pad_token_id": 0}


@pytest.mark.parametrize("kind", ["modernbert", "roberta", "distilbert", "albert", "electra"])
@pytest.mark.parametrize("layer", [1, 4])
def test_other_architectures_agree_with_transformers(tmp_path, kind, layer):
    name = save_random(tmp_path, transformers.AutoConfig.for_model(kind, **SMALL))
    encoder = Encoder(name, depth=layer)
    assert least_cosine(encoder.encode(*unmark(SENTENCES), [layer]), plain_vectors(name, *unmark(SENTENCES))) > 0.99999
    assert encoder.encode(*unmark(["so " * 600 + "[go]"]), [layer]).windowed[0] == (
        kind != "modernbert"
    )  # 8,192 pieces


def test_a_model_that_amplifies_rounding_runs_in_float32(tmp_path):
    name = save_random(tmp_path, transformers.BertConfig(**SMALL, initializer_range=2.0))
    encoder = Encoder(name, depth=4)
    assert encoder.precision == "float32"
    assert least_cosine(encoder.encode(*unmark(SENTENCES), [4]), plain_vectors(name, *unmark(SENTENCES))) >= 0.999


@pytest.fixture(scope="module")
def tiny():
    return Encoder(TINY, depth=2)


def test_a_vector_does_not_depend_on_its_batch(tiny):
    together = tiny.encode(*unmark(SENTENCES), [2], threads=2).layers[2]
    alone = np.concatenate([tiny.encode(*unmark([sentence]), [2]).layers[2] for sentence in SENTENCES])
    assert torch.cosine_similarity(torch.tensor(together), torch.tensor(alone)).min() > 0.9999


@pytest.mark.parametrize(("before", "after", "kept_before"), [(900, 900, 254), (3, 900, 3), (900, 3, 506)])
def test_a_long_sentence_is_seen_through_a_window_around_the_target(tiny, before, after, kept_before):
    found = tiny.encode(*unmark(["up " * before + "[ran]" + " on" * after, "We [ran]"]), [2])
    window = "up " * kept_before + "[ran]" + " on" * (509 - kept_before)
    assert found.windowed.tolist() == [True, False]
    assert least_cosine(found, plain_vectors(TINY, *unmark([window, "We [ran]"]))) >= 0.999


def test_a_target_without_pieces_gets_no_vector(tiny):
    found = tiny.encode(*unmark(["We [\u200b] ran", "We [ran]"]), [2])
    assert found.encoded.tolist() == [False, True]
    assert len(found.layers[2]) == 1


def test_a_folder_without_a_tokenizer_is_refused(tmp_path):
    transformers.BertModel(transformers.BertConfig(**SMALL)).save_pretrained(tmp_path)
    with pytest.raises(PolysparkError, match="cannot load the encoder"):
        Encoder(str(tmp_path), depth=1)
