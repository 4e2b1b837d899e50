"""The table of languages."""

from polyspark.languages import english, spellings
from polyspark.languages.base import Language
from polyspark.languages.english.stems import find_stems
from polyspark.languages.german import GERMAN
from polyspark.languages.lemmas import normal_form

LANGUAGES: dict[str, Language] = {
    "de": GERMAN,
    "en": Language(
        "en_core_web_sm",
        phrasal_particles=english.PARTICLES,
        load_phrasal_rules=english.load_particle_rules,
        find_stems=find_stems,
        tagsets=("penn", "treetagger", "claws"),
        encoder="google-bert/bert-base-uncased",
        quick_encoder="distilbert/distilbert-base-uncased",
    ),
    "zh": Language("zh_core_web_sm"),
}
for codes, rule in [
    (("af", "et", "fi", "hu", "nl"), spellings.without_joiners),
    (("az", "tr"), spellings.with_turkish_i),
    (("ko",), spellings.korean_headword),
]:
    LANGUAGES |= {code: Language(f"{code}_core_news_sm", spell_lemma=rule) for code in codes}


def language_of(code: str) -> Language:
    """Return the language with this code. One that is not in the table has no defaults but its spaCy pipeline."""
    return LANGUAGES.get(code) or Language(f"{code}_core_news_sm")


def typed_lemma(word: str, language: str, pos: str = "verb") -> str:
    """Return a lemma that a user has typed, perhaps as a treebank writes it, in the spelling that a run stores."""
    spell = language_of(language).spell_lemma
    return normal_form(spell(word, pos in ("verb", "adj")) if spell else word)
