"""A run's settings, checked before any work starts."""

import codecs
import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from polyspark.errors import did_you_mean, without_credentials
from polyspark.io.files import absolute

BACKSLASH_ADVICE = "YAML reads a backslash between double quotes as an escape, so put the path in single quotes"


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [] if value is None else [value]


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _absolute(path: str) -> str:
    """Workers have other working directories than the driver."""
    if not path.strip():
        raise ValueError("a path cannot be empty")
    if re.search(r"[\x00-\x1f]", path):
        raise ValueError(f"the path holds a control character; {BACKSLASH_ADVICE}")
    return absolute(path)


def _regular_expression(pattern: str) -> str:
    try:
        return re.compile(pattern).pattern
    except re.error as error:
        raise ValueError(f"no regular expression: {error}") from error


def language_code(tag: str) -> str:
    """Return the shortest code of a tag's language: `de` for `de-DE`, `DE` and `deu`."""
    import langcodes  # slow to import

    if tag.lower() in ("tl", "hbs"):  # simplemma knows these two by their older codes
        return tag.lower()
    if not langcodes.tag_is_valid(tag):
        raise ValueError(f"{tag!r} is no language tag; give an ISO 639 code, such as en, de or fr")
    return langcodes.Language.get(tag).prefer_macrolanguage().language or "und"


def _column_name(name: str) -> str:
    return {"id": "index", "relation": "deprel", "rel": "deprel", "dep": "deprel"}.get(name.lower(), name.lower())


def _part_of_speech(value: Any) -> Any:
    if len(names := _as_list(value)) != 1:
        raise ValueError(f"a run has one part of speech, got {value!r}")
    name = str(names[0]).lower().removesuffix("s")
    return {"adjective": "adj", "adverb": "adv", "preposition": "adp"}.get(name, name)


OneOrMore = BeforeValidator(_as_list)
NoRepeats = AfterValidator(lambda values: list(dict.fromkeys(values)))
AnyCase = BeforeValidator(_lower)
Location = Annotated[str, AfterValidator(_absolute)]
Pattern = Annotated[str, AfterValidator(_regular_expression)]
Format = Literal["conllu", "bnc", "vertical", "text"]
# The universal tags.
PartOfSpeech = Literal[
    "verb", "noun", "propn", "adj", "adv", "adp", "pron", "det", "num", "cconj", "sconj", "part", "intj", "sym", "x"
]
EncoderModel = Literal["decont", "aggr", "mpro"]
AnnotatingModel = Literal["hdp", "xmeans-nn", "xmeans-w10exp", "birch-nn", "birch-w10exp"]
SkipGramModel = Literal["sgns", "np-mssg", "crp", "whispers", AnnotatingModel]
ModelName = Literal["random", "static", EncoderModel, SkipGramModel, "adaptive"]
ENCODER_MODELS, ANNOTATING_MODELS, SKIPGRAM_MODELS = map(get_args, (EncoderModel, AnnotatingModel, SkipGramModel))
TOKEN_VECTOR_MODELS = ("aggr", "mpro")  # those for which the sample is encoded
TagSet = Literal["stts", "penn", "treetagger", "claws", "upos"]
_FORMAT_SETTINGS = {
    "vertical": ("columns", "tagset", "verb_tags", "noun_tags", "target_tags"),
    "text": ("tagger", "text_column", "lines"),
}


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                shown = str(key).rpartition("@")[2]  # between braces, a comma in a secret starts a key
                raise ValueError(f"unknown key {shown!r}{did_you_mean(str(key), cls.model_fields)}")
        return data


class Corpus(Section):
    name: str
    path: Location
    format: Annotated[Format, AnyCase]
    encoding: str = "utf-8"
    columns: list[Annotated[str, AfterValidator(_column_name)]] = ["word", "pos", "lemma"]
    tagset: Annotated[TagSet | None, AnyCase] = None
    verb_tags: Pattern | None = None
    noun_tags: Pattern | None = None
    target_tags: Pattern | None = None
    tagger: str | None = None  # None: spaCy's small pipeline for the language
    text_column: str = "text"
    lines: bool = False  # whether every line break ends a sentence

    @model_validator(mode="before")
    @classmethod
    def _name_after_path(cls, data: Any) -> Any:
        if isinstance(data, dict) and "name" not in data:
            path = without_credentials(str(data.get("path")))
            parts = [part for part in re.split(r"[/\\]", path) if part and "*" not in part]
            return {**data, "name": parts[-1] if parts else "corpus"}
        return data

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str) -> str:
        try:
            return codecs.lookup(encoding).name
        except LookupError as error:
            raise ValueError(str(error)) from error

    @model_validator(mode="after")
    def _check_format_settings(self) -> Self:
        for format, keys in _FORMAT_SETTINGS.items():
            given = [key for key in keys if getattr(self, key) != Corpus.model_fields[key].default]
            if given and self.format != format:
                raise ValueError(f"{', '.join(given)} can be set only for format: {format}")
        for column in ("word", "pos", "lemma"):
            if self.columns.count(column) != 1:
                raise ValueError(f"columns must name {column!r} exactly once, but are {self.columns}")
        return self


class Targets(Section):
    words: Annotated[list[str], OneOrMore] = []
    file: Location | None = None
    pos: Annotated[PartOfSpeech, BeforeValidator(_part_of_speech)] = "verb"
    min_count: PositiveInt | None = None
    min_count_complex: PositiveInt | None = None  # for German verbs with a particle or prefix


class Sample(Section):
    per_target: PositiveInt | None = None  # see Config.per_target
    balance: bool = False


class EncoderSettings(Section):
    model: str | None = None  # None: the language's default
    revision: str | None = None
    layers: Annotated[list[int], OneOrMore, NoRepeats, Field(min_length=1)] = [8]
    device: Literal["auto", "cpu", "cuda"] = "auto"
    precision: Literal["auto", "float32"] = "auto"


class Mpro(Section):
    method: Literal["kmeans", "xmeans", "birch"] | None = None  # None: kmeans where k is known, else xmeans
    k: PositiveInt | None = None  # None: the verb's number of senses in WordNet
    fallback_k: PositiveInt = 2


class AdaptiveSettings(Section):
    distance: Annotated[float, Field(gt=0, le=1)] = 0.55
    least_contexts: PositiveInt = 3
    least_share: Annotated[float, Field(ge=0, le=0.5)] = 0.03
    link: str | None = None  # None: the language's words for "or even"


class Static(Section):
    vectors: Location | None = None


class SkipGram(Section):
    dimensions: PositiveInt = 400
    window: PositiveInt = 10
    negatives: PositiveInt = 15
    epochs: PositiveInt = 1
    vocabulary: PositiveInt = 200_000
    min_count: PositiveInt = 5
    subsample: Annotated[float, Field(ge=0)] = 1e-3
    learning_rate: PositiveFloat = 0.04  # falls to 0; docs/speed.md says why it is not word2vec's 0.025
    threads: PositiveInt | None = None  # only 1 repeats exactly


class SenseSettings(Section):
    """For the models that find the number of senses themselves."""

    most: Annotated[int, Field(ge=1, le=255)] = 20
    fit_contexts: Annotated[int, Field(ge=1, le=10_000)] = 5000
    mssg_lambda: Annotated[float, Field(ge=-1, le=1)] = -0.5
    crp_gamma: PositiveFloat = 0.25
    birch_threshold: PositiveFloat = 0.7


class GoldFile(Section):
    path: Location

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, data: Any) -> Any:
        return {"path": data} if isinstance(data, str) else data


class GoldTable(GoldFile):
    columns: list[str] | dict[str, str] | None = None  # the leading columns' roles, or each role's heading


class PairTable(GoldTable):
    distance: bool | None = None  # whether a low score means alike; None: only in SpA-Verb's files
    pos: Annotated[Literal["verb", "noun", "adj"] | None, AnyCase] = None


class SenseGold(GoldFile):
    attribute: str = "Sense"  # in the last column of CoNLL-U
    min_uses: PositiveInt = 2  # with a tag, for a verb to be scored


class Classes(Section):
    k: PositiveInt | Literal["auto"] | None = None


class Evaluate(Section):
    classes: Annotated[list[Location], OneOrMore, NoRepeats] = []
    similarity: Annotated[list[PairTable], OneOrMore] = []
    compositionality: Annotated[list[PairTable], OneOrMore] = []
    nonliteral: Annotated[list[GoldTable], OneOrMore] = []
    senses: Annotated[list[SenseGold], OneOrMore] = []
    seeds: PositiveInt = 5
    k_range: tuple[PositiveInt, PositiveInt] | None = (5, 50)

    @property
    def has_gold(self) -> bool:
        return bool(self.classes or self.similarity or self.compositionality or self.nonliteral or self.senses)

    @field_validator("k_range")
    @classmethod
    def _ascending(cls, bounds: tuple[int, int] | None) -> tuple[int, int] | None:
        if bounds and bounds[0] > bounds[1]:
            raise ValueError(f"the smaller k comes first, got {list(bounds)}")
        return bounds


class Spark(Section):
    master: str = "local[*]"
    conf: dict[str, str | bool] = {}
    max_wait: PositiveFloat = 1800  # seconds without a running task


class Ray(Section):
    address: str = "local"
    cpus_per_actor: PositiveInt = 4
    actors: PositiveInt | None = None  # None: as many as fit the live nodes
    gpus: PositiveInt | None = None  # the same, with a GPU each
    max_wait: PositiveFloat = 1800  # seconds without a running actor; a GPU node can take ten minutes to come up

    @model_validator(mode="after")
    def _one_kind_of_actor(self) -> Self:
        if self.actors and self.gpus:
            raise ValueError("set gpus for actors with a GPU each, or actors for those without, but not both")
        return self


class Config(Section):
    output: Location
    corpora: Annotated[list[Corpus], OneOrMore, Field(min_length=1)]
    seed: Annotated[int, Field(ge=0)] = 0
    language: Annotated[str, AfterValidator(language_code)] = "en"
    targets: Targets = Targets()
    sample: Sample = Sample()
    encoder: EncoderSettings = EncoderSettings()
    models: Annotated[list[Annotated[ModelName, AnyCase]], OneOrMore, NoRepeats, Field(min_length=1)] = ["adaptive"]
    mpro: Mpro = Mpro()
    adaptive: AdaptiveSettings = AdaptiveSettings()
    static: Static = Static()
    skipgram: SkipGram = SkipGram()
    senses: SenseSettings = SenseSettings()
    classes: Classes = Classes()
    evaluate: Evaluate = Evaluate()
    spark: Spark | None = None
    ray: Ray | None = None

    @property
    def per_target(self) -> int:
        """By default as many contexts as paper 2 fits on, if no encoder has to read them; else paper 1's 100."""
        fitted = any(name in ANNOTATING_MODELS for name in self.models)
        encoded = any(name in (*TOKEN_VECTOR_MODELS, "adaptive") for name in self.models)
        return self.sample.per_target or (self.senses.fit_contexts if fitted and not encoded else 100)

    def baseline_of(self, model: str) -> ModelName | None:
        """The single-sense model that a model's scores are compared with."""
        if model in SKIPGRAM_MODELS:
            return "sgns"
        return "aggr" if model == "mpro" or (model in ENCODER_MODELS and "aggr" in self.models) else None

    @property
    def induced_models(self) -> list[ModelName]:
        """`models`, and the baselines that scoring them needs."""
        baselines = [self.baseline_of(model) for model in self.models if self.evaluate.has_gold]
        return list(dict.fromkeys([*self.models, *filter(None, baselines)]))

    def stored_form(self) -> dict[str, Any]:
        """Without credentials, which spark.conf may hold too."""
        settings = without_credentials(self.model_dump(mode="json", exclude={"spark": {"conf"}}))
        return settings | {"sample": settings["sample"] | {"per_target": self.per_target}}

    @model_validator(mode="after")
    def _check_across_sections(self) -> Self:
        if not (self.targets.words or self.targets.file or self.targets.min_count or self.evaluate.has_gold):
            raise ValueError("no targets: set targets.words, targets.file, targets.min_count or a gold set")
        if "static" in self.models and self.static.vectors is None:
            raise ValueError("the model static needs static.vectors, a word2vec file")
        if self.targets.pos not in ("verb", "noun", "adj") and set(self.models) & set(SKIPGRAM_MODELS):
            raise ValueError(f"skip-gram models take verbs, nouns or adjectives as targets, not {self.targets.pos}")
        for corpus in self.corpora:
            if corpus.target_tags and self.targets.pos in ("verb", "noun"):
                raise ValueError(f"for a {self.targets.pos}, set {self.targets.pos}_tags and not target_tags")
        names = [corpus.name for corpus in self.corpora]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two corpora are named {twice[0]!r}; give each its own name")
        return self
