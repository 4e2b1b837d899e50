"""The verbs behind English forms that are headwords themselves, such as `building` and `rose`."""

import re

_IRREGULAR_PAIRS = """
    abode:abide awoken:awake bade:bid bent:bend bidden:bid bit:bite bore:bear born:bear bound:bind broke:break
    dove:dive drunk:drink felt:feel gone:go ground:grind left:leave molten:melt rose:rise rung:ring shook:shake
    shot:shoot slew:slay smelt:smell spelt:spell sunken:sink swore:swear thought:think trod:tread won:win wound:wind
    's:be dying:die lying:lie tying:tie ca:can wo:will
"""
_IRREGULAR = dict(pair.split(":") for pair in _IRREGULAR_PAIRS.split())
_INFLECTED = re.compile(r"(.*[aeiouy].*?)(ing|(?<!e)ed|(?<!s)s)")
_WOULD_DOUBLE = re.compile(r"[^aeiou]*[aeiou][^aeiouwxy]")  # hop gives hopping, so hoping is not its form


def find_stems(form: str) -> list[str]:
    """Return the verbs of which a word would be an inflected form, whether or not they exist."""
    if form in _IRREGULAR:
        return [_IRREGULAR[form]]
    match = _INFLECTED.fullmatch(form)
    if match is None:
        return []
    stem, ending = match.groups()
    if ending == "s":
        return [stem, re.sub("ie$", "y", stem), re.sub("(?<=[hosxz])e$", "", stem)]
    stems = [f"{stem}e"] if _WOULD_DOUBLE.fullmatch(stem) else [stem, f"{stem}e"]
    return [*stems, re.sub(r"(.)\1$", r"\1", stem)] if stem[-2:] == 2 * stem[-1] else stems
