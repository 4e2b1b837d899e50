"""Keeps classes and their ids from one update to the next, for a model that keeps its senses."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import pyarrow as pa

from polyspark.clustering.overlap import match_clusters
from polyspark.store.fingerprint import fingerprint
from polyspark.store.folder import RunFolder
from polyspark.store.records import Forming, Inventory
from polyspark.store.senses import parts_of_id, sense_id

Memberships = dict[str, dict[int, float]]  # by the sense's id, its degree in each of its classes; the strongest first

_SCHEMA = pa.schema(
    {"lemma": pa.string(), "sense_id": pa.string(), "class_id": pa.int64()}
    | {"membership": pa.float64(), "strongest": pa.bool_()}
)
_GUESSED = "guessed"  # a column: whether the sense has only taken the classes of that which an edit made it from


def sense_ids(inventory: Inventory) -> list[str]:
    """Return the ids of all senses, in the order of the inventory."""
    return [sense_id(lemma, number) for lemma in inventory.verbs for number in inventory.numbers[lemma]]


def memberships_in(table: pa.Table) -> Memberships:
    """Return the memberships in a table of classes."""
    memberships: Memberships = defaultdict(dict)
    columns = (table[name].to_pylist() for name in ("sense_id", "class_id", "membership"))
    for sense, number, degree in zip(*columns, strict=True):
        memberships[sense][number] = degree
    return dict(memberships)


def as_table(memberships: Memberships) -> pa.Table:
    """Return memberships as a table of classes."""
    rows = [
        (parts_of_id(sense)[0], sense, number, degree, rank == 0)
        for sense, classes in memberships.items()
        for rank, (number, degree) in enumerate(classes.items())
    ]
    return pa.table(list(map(list, zip(*rows, strict=True))), schema=_SCHEMA)


def read_unedited(folder: RunFolder, file: str) -> tuple[Memberships, set[str]]:
    """Return the classes of all senses that there have been, and the senses whose classes are only guessed."""
    table = folder.read_table(file)
    guessed = table["sense_id"].filter(table[_GUESSED]).to_pylist() if _GUESSED in table.column_names else []
    return memberships_in(table), set(guessed)


def write_unedited(folder: RunFolder, memberships: Memberships, guessed: Iterable[str] = ()) -> str:
    """Store what `read_unedited` returns, and return the file's name."""
    table, guessed = as_table(memberships), set(guessed)
    flags = [sense in guessed for sense in table["sense_id"].to_pylist()]
    return folder.write_table("classes", table.append_column(_GUESSED, [flags]))


def strongest(classes: dict[int, float]) -> int:
    """Return the class that a sense belongs to most."""
    return next(iter(classes))


def renamed(classes: dict[int, float], names: dict[int, int]) -> dict[int, float]:
    """Return a sense's degrees with some classes under other ids. Those that become one add up."""
    total: dict[int, float] = defaultdict(float)
    for number, degree in classes.items():
        total[names.get(number, number)] += degree
    return dict(sorted(total.items(), key=lambda pair: -pair[1]))


def with_new_senses(earlier: Memberships, fresh: Memberships, issued: int) -> Memberships:
    """Return the earlier classes, with each new sense where most of its fellows in the fresh classes are."""
    votes: dict[int, Counter[int]] = defaultdict(Counter)
    for sense in fresh:
        if sense in earlier:
            votes[strongest(fresh[sense])][strongest(earlier[sense])] += 1
    names = {number: tally.most_common(1)[0][0] for number, tally in votes.items()}
    return earlier | _under_names({s: each for s, each in fresh.items() if s not in earlier}, names, issued)


def with_earlier_ids(earlier: Memberships, fresh: Memberships, issued: int) -> Memberships:
    """Return the fresh classes, each with the id of the earlier class that it overlaps most, or an unused one."""
    shared = [sense for sense in fresh if sense in earlier]
    names = match_clusters(*([strongest(each[sense]) for sense in shared] for each in (earlier, fresh)))
    return _under_names(fresh, names, issued)


def forming_of(folder: RunFolder, memberships: Memberships, like: Forming) -> Forming:
    """Store some classes, and return their record. Without a `numbering`, their ids begin a new one."""
    numbering = like.numbering or fingerprint([[sense, strongest(each)] for sense, each in memberships.items()])
    update = {"numbering": numbering, "issued": max(like.issued, _highest(memberships))}
    return like.model_copy(update=update | {"file": write_unedited(folder, memberships)})


def _under_names(memberships: Memberships, names: dict[int, int], issued: int) -> Memberships:
    unnamed = sorted({number for classes in memberships.values() for number in classes} - names.keys())
    names = names | {number: new for new, number in enumerate(unnamed, issued + 1)}
    return {sense: renamed(classes, names) for sense, classes in memberships.items()}


def _highest(memberships: Memberships) -> int:
    return max((number for classes in memberships.values() for number in classes), default=0)
