"""A tally of everything that a run left out, so that nothing is dropped in silence."""

from pydantic import BaseModel, RootModel


class Tally(BaseModel):
    """How often one kind of thing was left out, and the first example of it."""

    count: int
    example: str


class Skipped(RootModel[dict[str, Tally]]):
    """The tallies of what was left out, each under the words that describe it to the user."""

    root: dict[str, Tally] = {}

    def add(self, what: str, count: int, example: str) -> None:
        """Count some more of one kind. Its first example is kept."""
        if count:
            self.root.setdefault(what, Tally(count=0, example=example)).count += count

    def merge(self, other: "Skipped") -> None:
        """Add all the counts of another tally to these."""
        for what, tally in other.root.items():
            self.add(what, tally.count, tally.example)
