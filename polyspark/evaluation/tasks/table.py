"""The table of evaluation tasks."""

from pkgutil import resolve_name
from typing import Any

from polyspark.evaluation.tasks.base import Task

# In the order of their scores. Each class is named as text, so that showing scores imports only their tasks.
TASKS = {
    "similarity": "polyspark.evaluation.tasks.similarity:Similarity",
    "compositionality": "polyspark.evaluation.tasks.compositionality:Compositionality",
    "classes": "polyspark.evaluation.tasks.classes:Classification",
    "nonliteral": "polyspark.evaluation.tasks.nonliteral:NonLiteral",
    "senses": "polyspark.evaluation.tasks.senses:SenseAgreement",
}


def task_class(name: str) -> type[Task[Any]]:
    """Return the class of the task that has this name."""
    return resolve_name(TASKS[name])
