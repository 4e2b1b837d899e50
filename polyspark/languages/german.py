"""The parts of German complex verbs: a particle (an|fangen) or a prefix (ver|stehen), and a base verb."""

from collections.abc import Collection, Iterator, Mapping
from typing import Literal, NamedTuple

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


class ComplexVerb(NamedTuple):
    affix: str
    affix_kind: Literal["particle", "prefix"]
    base: str


_AFFIXES: dict[str, Literal["particle", "prefix"]] = {
    **dict.fromkeys(_PARTICLES.split(), "particle"),
    **dict.fromkeys(_PREFIXES.split(), "prefix"),
}


def analyses(verb: str) -> Iterator[ComplexVerb]:
    """Every way to read the verb as an affix and an infinitive, the longest affix first."""
    for length in range(len(verb) - _SHORTEST_BASE, 1, -1):
        affix, base = verb[:length], verb[length:]
        if affix in _AFFIXES and (base == "tun" or (len(base) > _SHORTEST_BASE and base.endswith("n"))):
            yield ComplexVerb(affix, _AFFIXES[affix], base)


def find_complex_verbs(verbs: Collection[str], separated: Mapping[str, str]) -> dict[str, ComplexVerb]:
    """A verb is complex if it was seen in two parts, or if its base is among the corpus's verbs too."""
    found = {}
    for verb in verbs:
        if particle := separated.get(verb):
            found[verb] = ComplexVerb(particle, "particle", verb.removeprefix(particle))
        elif parts := next((parts for parts in analyses(verb) if parts.base in verbs), None):
            found[verb] = parts
    return found
