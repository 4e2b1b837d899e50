"""The open data sets, each at a fixed commit of its makers' repository."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from polyspark.errors import PolysparkError, did_you_mean

GITHUB = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class DataSet:
    """Some files of a public repository, with their makers' credit and licence."""

    title: str
    credit: str
    licence: str | None  # None: none was seen
    repository: str
    commit: str
    paths: tuple[str, ...]  # in the repository
    folder: str  # in the data folder, where the files keep their names
    sha256: Mapping[str, str] = field(default_factory=dict)  # by path, where a copy is known to be the makers' bytes

    @property
    def terms(self) -> str:
        """The licence, or what to do without one."""
        return self.licence or "none was seen; ask the makers before you pass the files on"


def _treebank(name: str, prefix: str, commit: str) -> DataSet:
    """Return a Universal Dependencies treebank, whose files begin with a prefix such as `en_ewt`."""
    return DataSet(
        title=f"The UD {name} treebank",
        credit="Universal Dependencies",
        licence="CC BY-SA 4.0",
        repository=f"UniversalDependencies/UD_{name}",
        commit=commit,
        paths=tuple(f"{prefix}-ud-{part}.conllu" for part in ("train", "dev", "test")),
        folder=f"{prefix.partition('_')[0]}/ud",
    )


_SPA_VERB = {
    "17verb-classes.txt": "ad64d757f7413808cea1ac98108633c29457856b53faf7a1007d14bd31a98020",
    "SpA-Verb.txt": "9b747f8b6e51c101dc132e71ed04004fac3ecfa875591e129daf4f73f909377e",
    "SpA-Verb-THR.txt": "ffc8c9b64a884033951621f546df2c1594799c7e5ed561e4682e35efe577ca63",
}

DATA_SETS = {
    "spa-verb": DataSet(
        title="SpA-Verb's classes and verb pairs",
        credit="Majewska et al. 2021",
        licence="CC BY",
        repository="om304/SpA-Verb",
        commit="dfd79451b93f6e5137eb56b9161527999b332fee",
        paths=tuple(_SPA_VERB),
        folder="gold/spa-verb",
        sha256=_SPA_VERB,
    ),
    "similarity": DataSet(
        title="SimLex-999 and WordSim-353 in English and German",
        credit="Leviant and Reichart 2015",
        licence=None,
        repository="iraleviant/eval-multilingual-simlex",
        commit="fe6ec12a54f2ef8620adac68f116a8bd9a980ee8",
        paths=(
            "evaluation/simlex-english.txt",
            "evaluation/simlex-german.txt",
            "evaluation/ws-353/wordsim353-english.txt",
            "evaluation/ws-353/wordsim353-german.txt",
        ),
        folder="gold/similarity",
    ),
    "trofi": DataSet(
        title="TroFi's literal and non-literal sentences",
        credit="Birke and Sarkar, as formatted by Gao et al. 2018",
        licence=None,
        repository="gao-g/metaphor-in-context",
        commit="8c152fd6188d9868726ecb857959fd62b6dbe67d",
        paths=("data/TroFi/TroFi_formatted_all3737.csv",),
        folder="gold/nonliteral",
    ),
    "ewt": _treebank("English-EWT", "en_ewt", "15d613d8447b3478787d4c278730a1e48a945efb"),
    "gsd": _treebank("German-GSD", "de_gsd", "297fcf350481058d0737a27f0f8fd03b2eadd67a"),
}


def choose(names: Collection[str]) -> dict[str, DataSet]:
    """Return the data sets that have these names, or all if none is named."""
    for name in names:
        if name not in DATA_SETS:
            raise PolysparkError(f"the data sets are {list(DATA_SETS)}, not {name!r}{did_you_mean(name, DATA_SETS)}")
    return {name: DATA_SETS[name] for name in names or DATA_SETS}
