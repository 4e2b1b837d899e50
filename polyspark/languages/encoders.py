"""The encoder that a run gets when its config names only a language."""

from polyspark.errors import PolysparkError
from polyspark.languages.table import language_of


def default_encoder(language: str) -> str:
    """Return the Hugging Face name of the language's encoder. No other language's stands in for a missing one."""
    encoder = language_of(language).encoder
    if encoder is None:
        raise PolysparkError(
            f"the language {language!r} has no default encoder; set encoder.model to a masked language model for it, "
            "such as the multilingual google-bert/bert-base-multilingual-cased"
        )
    return encoder
