"""A tally of everything that a run left out, so that nothing is dropped in silence."""

from pydantic import BaseModel, RootModel


class Tally(BaseModel):
    count: int
    example: str


class Skipped(RootModel[dict[str, Tally]]):
    root: dict[str, Tally] = {}

    def add(self, what: str, count: int, example: str) -> None:
        if count:
            self.root.setdefault(what, Tally(count=0, example=example)).count += count

    def merge(self, other: "Skipped") -> None:
        for what, tally in other.root.items():
            self.add(what, tally.count, tally.example)
