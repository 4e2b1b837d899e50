"""The table of languages."""

from polyspark.languages import english
from polyspark.languages.base import Language
from polyspark.languages.german import GERMAN

LANGUAGES: dict[str, Language] = {
    "de": GERMAN,
    "en": Language(
        "en_core_web_sm",
        phrasal_particles=english.PARTICLES,
        load_phrasal_rules=english.load_particle_rules,
        tagsets=("penn", "treetagger", "claws"),
        encoder="google-bert/bert-base-uncased",
        quick_encoder="distilbert/distilbert-base-uncased",
    ),
    "zh": Language("zh_core_web_sm"),
}


def language_of(code: str) -> Language:
    """Return the language with this code. One that is not in the table has no defaults but its spaCy pipeline."""
    return LANGUAGES.get(code) or Language(f"{code}_core_news_sm")
