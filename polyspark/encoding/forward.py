"""Chooses the fastest forward pass that is accurate enough for a model, on the device that holds it."""

import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import torch

from polyspark.encoding.linear import KERNEL_FAILURES, Precision, fast_precisions, has_rough_int8
from polyspark.encoding.packed_bert import PackedBert, can_pack_in_int8, is_like_bert
from polyspark.encoding.padded import PaddedModel
from polyspark.encoding.pieces import Pieces, split_into_pieces
from polyspark.encoding.pretrained import Pretrained

# Given a batch and some layers, returns for each layer the hidden states of all target pieces, in the batch's order.
Forward = Callable[[Sequence[Pieces], Sequence[int]], list[torch.Tensor]]

# Vectors must keep a cosine of 0.999 with float32. How much rounding a model amplifies depends on
# its weights and the depth, so each fast precision is tried on the spot, with a margin for the
# rare contexts that are far more sensitive than any probe.
_PROBE_COSINE = 0.99985
_PROBE = (
    "Stir.",
    "We ran out of milk, so I ran to the shop before it closed.",
    '"Don\'t," she said; but he had already broken the seal and was reading aloud.',
    "Prices (adjusted for inflation) fell by 3.5% in 1998, whereas output kept growing.",
    "Als der Regen endlich aufhörte, fingen die Kinder wieder zu spielen an.",
)


class Choice(NamedTuple):
    """A forward pass, its arithmetic, and the pass that repeats a context for which it overflows."""

    precision: Precision
    forward: Forward
    on_overflow: Forward | None = None  # float16 ends at 65,504, which a context unlike the probe's may pass


def choose_forward(pretrained: Pretrained, depth: int, *, exact: bool, least_cosine: float | None = None) -> Choice:
    """Return the fastest pass whose vectors keep `least_cosine` with float32 on the probe; if `exact`, float32."""
    network = pretrained.network
    plain = PaddedModel(network, depth, "float32")
    precisions = [] if exact else fast_precisions(network.device)
    if least_cosine and not exact and "int8" not in precisions and has_rough_int8(network.device):
        precisions = [*precisions, "int8"]
    build: Callable[[Precision], Forward]
    if is_like_bert(network):
        build = partial(PackedBert, network, depth)
        precisions = [precision for precision in precisions if precision != "int8" or can_pack_in_int8(network)]
    else:
        build = partial(PaddedModel, network, depth)
        precisions = [precision for precision in precisions if precision == "float16"]

    probe = _probe(pretrained)
    layers = range(depth + 1)
    if not probe:  # nothing could show that a fast precision is accurate
        precisions = []
    for precision in precisions:
        try:
            candidate = build(precision)
            found = torch.cat(candidate(probe, layers))
        except torch.OutOfMemoryError:  # a RuntimeError too, but no sign of a missing kernel
            raise
        except KERNEL_FAILURES:
            continue
        expected = torch.cat(plain(probe, layers))
        if torch.cosine_similarity(found, expected).min() >= (least_cosine or _PROBE_COSINE):
            return Choice(precision, candidate, plain if precision == "float16" else None)
    # On a GPU the packed pass rests on a kernel private to torch, so it is never used without the probe.
    return Choice("float32", build("float32") if network.device.type == "cpu" else plain)


def _probe(pretrained: Pretrained) -> list[Pieces]:
    """Return the contexts that a precision is tried on: every third word of the probe's sentences as a target."""
    words = [word for text in _PROBE for word in re.finditer(r"\w+", text)][::3]
    texts = [word.string for word in words]
    spans = [word.span() for word in words]
    [chunk] = split_into_pieces(pretrained.tokenizer, texts, spans, pretrained.most_pieces, math.inf)
    return [pieces for pieces in chunk.values() if pieces.target]
