"""The encoder that a run gets when its config names only a language."""

from polyspark.errors import PolysparkError

_DEFAULT_ENCODERS = {"en": "google-bert/bert-base-uncased", "de": "google-bert/bert-base-german-cased"}


def default_encoder(language: str) -> str:
    """Return the Hugging Face name of the language's encoder. No other language's stands in for a missing one."""
    if language not in _DEFAULT_ENCODERS:
        raise PolysparkError(
            f"the language {language!r} has no default encoder; set encoder.model to a masked language model for it, "
            "such as the multilingual google-bert/bert-base-multilingual-cased"
        )
    return _DEFAULT_ENCODERS[language]
