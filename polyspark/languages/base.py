"""The description of a language."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from polyspark.config.corpus import TagSet

AffixKind = Literal["particle", "prefix"]


class ComplexVerb(NamedTuple):
    """A verb as an affix and a base verb, such as an|fangen or ver|stehen."""

    affix: str
    affix_kind: AffixKind
    base: str


class ParticleRules(NamedTuple):
    """How a language's separated particles find their verbs where there is no parse, and which lemma the two have.

    Tags are regular expressions, the particle's first. `attach_by_tags` is given, for each token, the number from 1 of
    the first one that matches, or 0. `german.particles` documents both functions.
    """

    tags: tuple[str, ...]
    attach_by_tags: Callable[..., int]
    whole_lemma: Callable[[str, str, str], str]
    words: frozenset[str]  # the usual particles, which are none the less so for being tagged as verbs


@dataclass(frozen=True)
class Language:
    """All that polyspark knows of a language. The defaults suit one of which it knows nothing."""

    spacy_pipeline: str  # tags raw text, unless a corpus names another
    needs_parser: bool = False  # whether raw text must be parsed as well as tagged
    tagsets: tuple[TagSet, ...] = ()  # of a corpus whose format allows any, and that names none
    encoder: str = "FacebookAI/xlm-roberta-base"  # the Hugging Face name of the default; this one has 100 languages
    quick_encoder: str | None = None  # a smaller one
    # Matches the lemma of a verb, in a language whose nouns have a capital. It keeps substitutes to one part of speech.
    infinitive: str | None = None
    # Given the form of a separated verb, returns an auxiliary that can take its place.
    auxiliary_for: Callable[[str], str] | None = None
    # Given the corpus's verbs, and the particle of each that was seen in two parts.
    find_complex_verbs: Callable[[Collection[str], Mapping[str, str]], dict[str, ComplexVerb]] | None = None
    # A function, so that compiled rules are imported only where a corpus is read.
    load_particle_rules: Callable[[], ParticleRules] | None = None
    # For a language in which a verb and its particle are one lemma only where that is a target.
    phrasal_particles: frozenset[str] = frozenset()
    load_phrasal_rules: Callable[[], ParticleRules] | None = None
    spell_lemma: Callable[[str, bool], str] | None = None  # one of the rules in `spellings.py`
    find_stems: Callable[[str], list[str]] | None = None  # of a form that the dictionary takes for a headword
    is_only_verb: Callable[[str, str], bool] | None = None  # given a form and the dictionary's lemma

    @property
    def has_complex_verbs(self) -> bool:
        """Whether verbs are analysed into an affix and a base verb."""
        return self.find_complex_verbs is not None

    @property
    def has_separable_particles(self) -> bool:
        """Whether a particle can stand apart from its verb, and is part of the lemma all the same."""
        return self.load_particle_rules is not None
