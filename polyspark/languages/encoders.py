"""The encoder that a run gets when its config names none, or asks for the quick one."""

from polyspark.errors import PolysparkError
from polyspark.languages.table import language_of

QUICK = "quick"


def encoder_named(setting: str | None, language: str) -> str:
    """Return the Hugging Face name or the folder that the setting `encoder.model` stands for."""
    if setting != QUICK:
        return setting or language_of(language).encoder
    quick = language_of(language).quick_encoder
    if quick is None:
        raise PolysparkError(f"encoder.model: the language {language!r} has no {QUICK} encoder")
    return quick
