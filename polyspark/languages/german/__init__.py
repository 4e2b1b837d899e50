"""German, whose complex verbs have a particle (an|fangen) or a prefix (ver|stehen)."""

from polyspark.languages.base import Language, ParticleRules
from polyspark.languages.german.affixes import find_complex_verbs
from polyspark.languages.german.forms import is_only_verb


def _load_particle_rules() -> ParticleRules:
    from polyspark.languages.german.particles import RULES  # imports numba

    return RULES


def _auxiliary_for(form: str) -> str:
    """Return a form of `wollen` in the past, where the first and the third person are the same."""
    return "wollten" if form.endswith(("en", "ern", "eln")) else "wollte"


GERMAN = Language(
    "de_core_news_sm",
    needs_parser=True,  # to attach particles
    tagsets=("stts",),
    encoder="deepset/gbert-base",
    quick_encoder="distilbert/distilbert-base-german-cased",
    infinitive=r"\w{3,}(en|ern|eln)",
    auxiliary_for=_auxiliary_for,
    find_complex_verbs=find_complex_verbs,
    load_particle_rules=_load_particle_rules,
    is_only_verb=is_only_verb,
)
