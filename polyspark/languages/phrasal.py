"""The spelling of phrasal verbs: `give up`, which sense-tagged corpora and word lists also write `give_up`."""

from collections.abc import Collection, Container, Iterable


def spaced(lemma: str) -> str:
    """Return a lemma with spaces for its underscores."""
    return lemma.replace("_", " ")


def parts_of(lemma: str) -> tuple[str, str]:
    """Return the verb and the particle of a phrasal verb. Of a plain verb the particle is empty."""
    verb, _, particle = spaced(lemma).partition(" ")
    return verb, particle


def phrasal_verbs_among(words: Iterable[str], particles: Collection[str]) -> tuple[str, ...]:
    """Return, in order and with a space, the words that name a phrasal verb of a language with these particles.

    Any two words do. An underscore counts only before a known particle, so that `take_place` stays as it is written.
    """
    if not particles:
        return ()
    pairs = {word for word in words if len(spaced(word).split()) == 2}
    return tuple(sorted({spaced(word) for word in pairs if "_" not in word or parts_of(word)[1] in particles}))


def as_target(word: str, phrasal_verbs: Container[str]) -> str:
    """Return a word as the targets spell it: with a space if it is one of the phrasal verbs, and else as it is."""
    return spaced(word) if spaced(word) in phrasal_verbs else word
