"""The parts of German complex verbs: a particle (an|fangen) or a prefix (ver|stehen), and a base verb."""

from collections.abc import Collection, Iterator, Mapping

from polyspark.languages.base import AffixKind, ComplexVerb
from polyspark.languages.lemmas import corpus_lemma, normal_form

_PARTICLES = """
ab an auf aus auseinander bei beiseite bereit bevor da dabei dagegen daher dahin daran darauf dar davon dazu dazwischen
drauf durch ein empor entgegen entlang fehl fern fest fort frei gegenüber heim her herab heran herauf heraus herbei
herein herüber herum herunter hervor hin hinab hinauf hinaus hinein hinterher hinüber hinunter hinweg hinzu hoch los
mit nach nieder ran raus rein rum runter statt teil um umher vor voran voraus vorbei vorüber vorweg weg weiter wieder zu
zurecht zurück zusammen zuvor
"""
# Verbs in über-, unter-, hinter- and wider- are mostly inseparable; one that is seen in two parts has a particle.
_PREFIXES = "be emp ent er ge hinter miss miß über unter ver wider zer"
_SHORTEST_BASE = 3  # tun
PARTICLES = frozenset(_PARTICLES.split())

_AFFIXES: dict[str, AffixKind] = {
    **dict.fromkeys(PARTICLES, "particle"),
    **dict.fromkeys(_PREFIXES.split(), "prefix"),
}


def analyses(verb: str) -> Iterator[ComplexVerb]:
    """Yield every way to read the verb as an affix and an infinitive, the longest affix first."""
    for length in range(len(verb) - _SHORTEST_BASE, 1, -1):
        affix, base = verb[:length], verb[length:]
        is_infinitive = base == "tun" or (len(base) > _SHORTEST_BASE and base.endswith("n"))
        if affix in _AFFIXES and is_infinitive:
            yield ComplexVerb(affix, _AFFIXES[affix], base)


def find_complex_verbs(verbs: Collection[str], separated: Mapping[str, str]) -> dict[str, ComplexVerb]:
    """Return the parts of each verb that was seen in two parts, or whose base is among the corpus's verbs too."""
    found = {}
    for verb in verbs:
        if particle := separated.get(verb):
            found[verb] = ComplexVerb(particle, "particle", verb.removeprefix(particle))
            continue
        attested = [parts for parts in analyses(verb) if parts.base in verbs]
        if attested:
            found[verb] = attested[0]
    return found


def whole_lemma(particle: str, form: str, written_lemma: str) -> str:
    """Return the lemma of a verb together with its separated particle; empty if the corpus does not know the verb's."""
    particle, lemma = normal_form(particle), corpus_lemma(written_lemma)
    if lemma is None:
        return ""
    # Some corpora give the whole lemma already; `zucken … zu` is not such a case.
    is_whole = lemma.startswith(particle) and not normal_form(form).startswith(particle)
    return lemma if is_whole else particle + lemma
