"""English, whose phrasal verbs (give up) are lemmas of their own where they are targets."""

from polyspark.languages.base import ParticleRules

_PARTICLES = """
    aback about across ahead along apart around aside away back behind by down forth forward in off on out over past
    round through together under up
"""
PARTICLES = frozenset(_PARTICLES.split())


def load_particle_rules() -> ParticleRules:
    """Return the rules by which a particle finds its verb."""
    from polyspark.languages.english.particles import RULES  # imports numba

    return RULES
