"""How many Ray actors to ask for, and of what size."""

from typing import NamedTuple

from polyspark.config.settings import Ray


class Plan(NamedTuple):
    actors: int
    cpus: int  # of each
    gpus: int

    def __str__(self) -> str:
        return f"a Ray actor with {self.cpus} CPU{'s' * (self.cpus > 1)}{' and a GPU' * self.gpus}"


def plan_actors(nodes: list[dict[str, float]], settings: Ray, *, device: str) -> Plan:
    """As many as the settings ask for; else one for each GPU of the live nodes; else enough to fill their CPUs."""
    most_cpus = settings.cpus_per_actor
    # An autoscaler adds nodes only for actors that are already asked for. A private Ray cannot grow.
    can_grow = settings.address != "local"
    if can_grow and (asked := settings.gpus or settings.actors):
        return Plan(asked, most_cpus, int(settings.gpus is not None and device != "cpu"))
    sizes = [(int(node.get("CPU", 0)), int(node.get("GPU", 0)) if device != "cpu" else 0) for node in nodes]
    if with_gpus := [(cpus, gpus) for cpus, gpus in sizes if cpus >= gpus > 0]:
        each = min(most_cpus, *(cpus // gpus for cpus, gpus in with_gpus))
        return Plan(sum(gpus for _, gpus in with_gpus), each, 1)
    if can_grow and device == "cuda":
        return Plan(1, 1, 1)
    counts = [cpus for cpus, _ in sizes if cpus]
    if not counts:
        return Plan(1, 1, 0)
    each = max(range(1, most_cpus + 1), key=lambda n: (sum(cpus // n * n for cpus in counts), n))
    return Plan(sum(cpus // each for cpus in counts), each, 0)
