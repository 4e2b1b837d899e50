"""Which German word forms can only be verbs."""

import re

_INFINITIVE = re.compile(r"\w{3,}(en|ern|eln)")
_PARTICIPLE_OR_ADJECTIVE = re.compile(
    r"(\w*ge|be|ent|er|ver|zer|miss|über|unter)\w+t(e[mnrs]?)?|\w+(iert|n|nd)(e[mnrs]?)?"
)


def is_only_verb(form: str, lemma: str) -> bool:
    """Return whether a form is a finite verb and nothing else, as `fror` is. A noun has a capital."""
    is_inflected_verb = form.islower() and form != lemma and _INFINITIVE.fullmatch(lemma)
    return bool(is_inflected_verb) and not _PARTICIPLE_OR_ADJECTIVE.fullmatch(form)
