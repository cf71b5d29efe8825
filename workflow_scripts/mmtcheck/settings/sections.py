"""The types and limits of every setting. Their defaults and meanings are in config.yaml."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    Field,
    PositiveInt,
    model_validator,
)

from mmtcheck.errors import InputError, suggest
from mmtcheck.runtime.extensions import OWN_NAME
from mmtcheck.settings.languages import language_code, language_tag
from mmtcheck.settings.secrets import SECRET_VALUE, key_in, shown_options, shown_url


def _as_list(value: Any) -> Any:
    """Accept `seeds=1` and `systems=gated,concat` for a list."""
    if isinstance(value, str):
        return [item.strip() for item in value.split(",")]
    return [value] if isinstance(value, int | float) else value


def _as_shares(value: Any) -> Any:
    if not value or not isinstance(value, dict) or None in value.values():
        raise ValueError("give each device's share, as in {0: 20GB, cpu: 30GB}")
    shares = {str(device).lower().removeprefix("cuda:"): size for device, size in value.items()}
    if unknown := [device for device in shares if device != "cpu" and not device.isdecimal()]:
        raise ValueError(f"a device is a GPU's number or 'cpu', and not '{unknown[0]}'")
    return shares


def _have_units(shares: dict[str, ByteSize]) -> dict[str, ByteSize]:
    if any(0 < size < 1000 for size in shares.values()):
        raise ValueError("give each share with its unit, as in 20GB")
    return shares


def _as_guidance(value: Any) -> Any:
    if isinstance(value, bool):  # YAML's `off` would pass for 0.
        raise ValueError("give a number, of which 1 is plain decoding")
    if isinstance(value, str) and re.search(r"(?<![\d.])\d+,\d+(?![\d.])", value):
        raise ValueError("that may be one number or two. Write a decimal point, or put a space after the comma")
    return _as_list(value)


def _distinct(values: list[Any]) -> list[Any]:
    if len(set(values)) < len(values):
        raise ValueError("it lists the same one twice")
    return sorted(values)


def _as_columns(value: Any) -> Any:
    """A box has four columns, or none."""
    if isinstance(value, list):
        return ",".join(map(str, value))
    return "none" if value is None else value


def _check_fusion(name: str) -> str:
    if name not in BUILT_IN_FUSIONS and not OWN_NAME.fullmatch(name):
        raise ValueError(f"{suggest(name, BUILT_IN_FUSIONS)} Your own is written module:Class")
    return name


def _check_prompt(prompt: str) -> str:
    if "{source}" not in prompt:
        raise ValueError("the prompt needs {source} where the sentence goes")
    return prompt


def _check_variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name) or SECRET_VALUE.search(name):
        raise ValueError("give the name of the variable that holds the key, and not the key itself")
    return name


def _check_service(translator: Any) -> Any:
    if translator == "papago":
        raise ValueError("Papago's service closed in February 2024. Name another translator")
    return translator


FeatureKind = Literal["pooled", "grid"]
FUSIONS_READ: dict[str, FeatureKind] = {"gated": "pooled", "concat": "grid", "selective": "grid"}
BUILT_IN_FUSIONS = ("none", *FUSIONS_READ)
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
Names = Annotated[list[Name], BeforeValidator(_as_list), Field(min_length=1)]
MemoryShares = Annotated[dict[str, ByteSize], BeforeValidator(_as_shares), AfterValidator(_have_units)]
Share = Annotated[float, Field(ge=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
Keep = Literal["ambiguous", "one_gender", "all"]
Drop = Literal["animals", "repeated"]
Layout = Literal["flickr8k_cn", "flickr8k_tr"]
Role = Literal["caption", "image", "source", "split"]
TestRole = Literal[
    "source", "reference", "image", "rival", "word", "clear_source", "split", "box", "region", "bbox", "corners",
    "x", "y", "width", "height", "w", "h", "left", "top", "right", "bottom",
    "x1", "y1", "x2", "y2", "xmin", "ymin", "xmax", "ymax",
]  # fmt: skip
TranslatorName = Literal[
    "google", "google_cloud", "libre", "deepl", "microsoft", "mymemory", "yandex", "openai",
    "baidu", "qcri", "huggingface", "neutralise", "file",
]  # fmt: skip
Translator = Annotated[TranslatorName, BeforeValidator(_check_service)]
Guidance = Annotated[float, Field(ge=0, le=10)]
Seconds = Annotated[float, Field(gt=0, le=3600)]
Threads = Annotated[int, Field(gt=0, le=512)]
Retries = Annotated[int, Field(ge=0, le=20)]
Location = Annotated[str, Field(pattern=r"^[^-\s{}][^{}\n]*$")]
Language = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z_-]*$")]

WordChoice = str | Annotated[list[str], Field(min_length=1)]
DOWNLOAD = "download"
TRAINED_WITH = {"fusion", "word_dropout", "choice_weight", "feature_dropout", "unit_features", "noise"}
PUBLISHED_FILES = {"pooled": "-avgpool.npy", "grid": "-res4frelu.npy"}


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        for key in values:
            if key not in cls.model_fields:
                raise ValueError(f"there is no setting '{key}'. {cls._hint(str(key))}")
        # Snakemake passes the values nested in --config as strings.
        return {key: None if value == "null" else value for key, value in values.items()}

    @classmethod
    def _hint(cls, key: str) -> str:
        for name, field in cls.model_fields.items():
            if (inner := key.removeprefix(f"{name}.")) in getattr(field.annotation, "model_fields", ()):
                return f"Did you mean '{name}: {{{inner}: ...}}'?"
        if ":" in key:
            return "Put a space after the colon."
        return suggest(key, cls.model_fields)


class ParallelSplit(Section):
    """Line-aligned files. Without `source`, the target is back-translated."""

    target: str
    source: str | None = None
    images: str | None = None
    photos: str | None = None
    features: str | None = None
    optional: bool = False


class PublicFiles(Section):
    """Each file lies under `folder` if the user has it, and else under `url`."""

    url: str
    folder: str
    sha256: dict[str, str]


class Synthetic(Section):
    cue: Literal["picture", "text"]
    pictures: Annotated[int, Field(ge=10, le=1_000_000)]


class Corpus(Section):
    captions: str | None = None
    manifest: str | None = None
    release: str | None = None
    parallel: dict[Name, ParallelSplit] | None = None
    synthetic: Synthetic | None = None
    test_set: str | None = None
    photos: str | None = None
    photos_optional: bool = False
    features: Location | None = None
    layout: Layout | None = None
    columns: dict[str, Annotated[str, BeforeValidator(_as_columns)]] = {}
    by: Annotated[list[str], BeforeValidator(_as_list)] = []
    ignore_splits: list[str] = []
    keep: Keep = "ambiguous"
    drop: Annotated[list[Drop], BeforeValidator(_as_list)] = []
    hide: WordChoice | None = None
    discover: bool | Location = False
    translator: Translator | None = None
    translations: str | None = None
    source_language: str | None = None
    target_language: Annotated[str, AfterValidator(language_tag)] = "en"
    how_to_get: str = ""

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        kinds = [self.captions or self.manifest or self.release, self.parallel, self.synthetic, self.test_set]
        if kinds.count(None) != (2 if self.captions and self.parallel is not None else 3):
            raise ValueError("give exactly one of captions (or a manifest), parallel, test_set and synthetic")
        if self.parallel is not None:
            self._check_splits(self.parallel)
        if self.discover and (self.hide or not self.trains):
            raise ValueError("discover needs a training split, and no `hide`")
        roles = get_args(TestRole if self.test_set else Role)
        if unknown := [role for role in self.columns if role not in roles]:
            raise ValueError(f"its columns have no role '{unknown[0]}'. {suggest(unknown[0], roles)}")
        if self.by and not self.test_set:
            raise ValueError("by names columns of a test_set")
        if self.hide and self.test_set:
            raise ValueError("hide goes with captions or parallel, not with a ready test_set")
        if self.translator == "file" and not self.translations:
            raise ValueError("the translator 'file' needs translations: a file with a line for each caption")
        if self.layout == "flickr8k_tr" and not self.translations:
            raise ValueError("the layout flickr8k_tr needs the Turkish file as translations")
        if self.translations and self.translator not in (None, "file"):
            raise ValueError(f"give translations or the translator '{self.translator}', not both")
        return self

    def _check_splits(self, splits: dict[str, ParallelSplit]) -> None:
        if not splits.keys() - {"train", "valid"} or ("train" in splits) != ("valid" in splits):
            raise ValueError("parallel needs train, valid and at least one test set, or test sets alone")
        if any((split.source is not None) != self.brings_source for split in splits.values()):
            raise ValueError(
                f"give a source for {'the captions and ' * bool(self.captions)}every split of parallel, or for none"
            )
        given = self.model_fields_set & {"keep", "drop", "layout", "translations", "columns", "ignore_splits"}
        if given and not self.captions:
            raise ValueError(f"{min(given)} goes with captions, not with parallel")
        if self.captions and ("train" in splits or self.manifest or self.release or self.photos == DOWNLOAD):
            raise ValueError("beside captions, parallel has test sets alone, and the photos must be at hand")

    @property
    def trains(self) -> bool:
        """False for a corpus that has only test sets."""
        return not self.test_set and bool(self.captions or not self.parallel or "train" in self.parallel)

    @property
    def brings_source(self) -> bool:
        if self.parallel and not self.captions:
            return next(iter(self.parallel.values())).source is not None
        return bool(self.translations or self.test_set or self.layout) or "source" in self.columns


class FusionOptions(Section):
    """Of a system that is trained here."""

    fusion: Annotated[str, AfterValidator(_check_fusion)] | None = None
    word_dropout: Share = 0
    choice_weight: Annotated[float, Field(ge=1, le=100)] = 1
    feature_dropout: Annotated[float, Field(ge=0, le=0.9)] = 0
    unit_features: bool = False
    noise: bool = False
    backbone: Location | None = None
    features: Location | None = None

    @model_validator(mode="after")
    def _reads_what_it_is_given(self) -> Self:
        if self.backbone and self.features:
            raise ValueError("give either a backbone or features of your own")
        if self.choice_weight != 1 and not self.fusion:
            raise ValueError("choice_weight goes with a fusion, which is trained here")
        for option in ("feature_dropout", "unit_features", "noise", "backbone", "features"):
            if self.fusion in (None, "none") and getattr(self, option):
                raise ValueError(f"{option} goes with a fusion that reads images")
        return self


class ModelOptions(Section):
    """Of a system that has a `model` to run. They are the flags of `mmtcheck check`."""

    model: str | None = None
    url: Annotated[str, Field(pattern=r"^https?://[^/@\s?]+(/\S*)?$")] | None = None
    api_key_env: Annotated[str, AfterValidator(_check_variable)] | None = None
    prompt: Annotated[str, AfterValidator(_check_prompt)] | None = None
    revision: str | None = None
    max_tokens: Annotated[int, Field(gt=0, le=100_000)] | None = None
    options: dict[str, Any] = {}
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    max_memory: MemoryShares | None = None
    trust_remote_code: bool = False
    rank_only: bool = False

    @property
    def memory_shares(self) -> dict[int | str, int]:
        """With the devices as transformers names them."""
        return {int(at) if at.isdecimal() else at: int(size) for at, size in (self.max_memory or {}).items()}

    @model_validator(mode="after")
    def _has_its_model(self) -> Self:
        if self.api_key_env and not self.url:
            raise ValueError("api_key_env goes with a url")
        given = self.model_dump(exclude_defaults=True).keys() & ModelOptions.model_fields.keys()
        if given and not self.model:
            raise ValueError(f"{min(given)} goes with a model")
        return self


class SystemDefinition(ModelOptions, FusionOptions):
    """A fusion to train, a model to run, or the folder of a system's `outputs`."""

    outputs: str | None = None
    label: str = ""

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if [self.fusion, self.outputs, self.model].count(None) != 2:
            raise ValueError("give either fusion or outputs, or a model")
        return self

    def without_secrets(self) -> Self:
        return self.model_copy(update={"url": self.url and shown_url(self.url), "options": shown_options(self.options)})


class Asking(Section):
    threads: Threads
    timeout: Seconds
    retries: Retries
    batch_size: Annotated[int, Field(gt=0, le=1024)]


class Words(Section):
    pronouns: str | None
    nouns: str | None
    professions: str | None


class Filter(Section):
    profession_min_count: PositiveInt
    profession_purity: Annotated[float, Field(gt=0.5, le=1)]


class SplitSizes(Section):
    valid: PositiveInt
    test: PositiveInt
    seed: Seed


class Download(Section):
    timeout: Seconds
    threads: Threads
    per_host: Threads
    retries: Retries
    retry_failed: bool
    longest_wait: Annotated[float, Field(ge=0, le=86_400)] = 900
    max_missing: Annotated[float, Field(ge=0, le=1)] = 0.05
    max_bytes: Annotated[int, Field(gt=0, le=100 * 2**20)]
    max_pixels: Annotated[int, Field(gt=0, le=80_000_000)]
    placeholder_urls: Annotated[int, Field(ge=2)]
    allow_private_hosts: bool


class Backtranslation(Section):
    translator: Translator = "huggingface"
    language: Language
    url: Annotated[str, Field(pattern=r"^https?://[^/@\s]+(/\S*)?$")] | None
    api_key_env: Annotated[str, AfterValidator(_check_variable)] | None = None
    model: str
    threads: Threads
    requests_per_second: Annotated[float, Field(gt=0)] | None
    timeout: Seconds
    retries: Retries

    @model_validator(mode="before")
    @classmethod
    def _null_names_none(cls, values: Any) -> Any:
        if isinstance(values, dict) and values.get("translator") in (None, "null"):
            return {key: value for key, value in values.items() if key != "translator"}
        return values

    @model_validator(mode="after")
    def _leaves_english(self) -> Self:
        if language_code(self.language) == "en" and self.translator not in ("neutralise", "file"):
            raise ValueError("the language is English, which the captions already are")
        return self

    @property
    def is_named(self) -> bool:
        return "translator" in self.model_fields_set

    @property
    def name(self) -> str:
        """Names the cache of this translator's work."""
        maker = self.model if self.translator == "huggingface" else urlsplit(self.url or "").hostname
        return re.sub(r"[^\w.-]+", "--", "-".join(filter(None, [self.translator, maker, self.language])))

    @property
    def key_variable(self) -> str | None:
        if self.translator in ("google", "mymemory", "huggingface", "neutralise", "file"):
            return None
        usual = "BAIDU_APPKEY" if self.translator == "baidu" else f"{self.translator.upper()}_API_KEY"
        return self.api_key_env or usual

    def key(self) -> str:
        """A server of your own may need none."""
        key = key_in(self.key_variable or "")
        if self.key_variable and not key and not (self.translator in ("libre", "openai") and self.url):
            raise InputError(f"The translator '{self.translator}' needs its key in the variable {self.key_variable}.")
        return key


class Text(Section):
    bpe_merges: PositiveInt
    max_tokens: Annotated[int, Field(gt=0, le=1000)]
    source_characters: bool = False
    cased: bool = False


class Features(Section):
    """With the recipe `given`, they are the user's own, and `backbone` is the name of their file."""

    backbone: Location
    pretrained: bool
    image_size: Annotated[int, Field(ge=32, le=1024)] | None
    grid_size: PositiveInt | None
    recipe: Literal["paper", "own", "given"] | None = None

    @classmethod
    def given_in(cls, path: str) -> Self:
        return cls(
            backbone=f"the file {Path(path).name}", pretrained=False, image_size=None, grid_size=None, recipe="given"
        )

    @property
    def is_timm_name(self) -> bool:
        """Else it is a folder or a Hugging Face name."""
        return bool(re.fullmatch(r"\w[\w.-]*", self.backbone)) and not Path(self.backbone, "config.json").exists()

    @property
    def _is_resnet(self) -> bool:
        return bool(re.fullmatch(r"(test_)?resnet[\w.]*", self.backbone)) and self.is_timm_name

    @property
    def by_paper(self) -> bool:
        return self.recipe == "paper" or (self.recipe is None and self._is_resnet)

    def settled(self) -> Self:
        """The one spelling of settings that mean the same. A ResNet's is that of release 0.1.0."""
        if not self.by_paper:
            return self.model_copy(update={"recipe": self.recipe or "own"})
        recipe = None if self._is_resnet else "paper"
        return self.model_copy(update={"recipe": recipe, "image_size": self.image_size or 224})

    @property
    def name(self) -> str:
        """Features may stand in for each other exactly when their names are equal."""
        settled = self.settled()
        parts = [
            re.sub(r"[^\w.-]+", "--", settled.backbone).lstrip(".-")[-100:],
            None if settled.pretrained or settled.recipe == "given" else "untrained",
            settled.image_size and f"{settled.image_size}px",
            settled.grid_size and f"grid{settled.grid_size}",
            "own" if settled.recipe == "own" else None,
        ]
        return "-".join(str(part) for part in parts if part)


PUBLISHED_FEATURES = Features(backbone="resnet50.tv_in1k", pretrained=True, image_size=224, grid_size=None)


class ModelShape(Section):
    encoder_layers: PositiveInt
    decoder_layers: PositiveInt
    heads: PositiveInt
    width: Annotated[int, Field(ge=4, multiple_of=2)]
    feed_forward: PositiveInt
    dropout: Annotated[float, Field(ge=0, le=0.9)]
    gate: Literal["paper", "authors_code"]

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width {self.width} is not a multiple of {self.heads} heads")
        return self


class Training(Section):
    batch_tokens: PositiveInt
    learning_rate: Annotated[float, Field(gt=0)]
    initial_learning_rate: Annotated[float, Field(ge=0)]
    warmup_updates: PositiveInt
    adam_betas: tuple[Share, Share]
    label_smoothing: Share
    patience: PositiveInt
    max_epochs: PositiveInt | None
    average_last: PositiveInt
    updates: PositiveInt | None = None


class Search(Section):
    beam: Annotated[int, Field(gt=0, le=100)]
    max_length: Annotated[int, Field(gt=0, le=1000)]
    precision: Literal["auto", "float32"] = "auto"
    guidance: Annotated[
        list[Guidance], BeforeValidator(_as_guidance), Field(min_length=1, max_length=10), AfterValidator(_distinct)
    ] = [1.0]

    @property
    def only_guidance(self) -> float:
        if self.guidance[1:]:
            raise InputError("This command takes one value of `search.guidance`. A study or `check` takes several.")
        return self.guidance[0]

    def at(self, guidance: float) -> Self:
        return self.model_copy(update={"guidance": [guidance]})


class WrongImages(Section):
    draws: Annotated[int, Field(gt=0, le=100)]
    seed: Seed


class Evaluation(Section):
    """The defaults here are for the outlines and the config.yaml of earlier releases."""

    gender_words: Literal["pronouns", "pronouns_and_nouns"] | None
    resamples: Annotated[int, Field(ge=100, le=100_000)]
    permutations: Annotated[int, Field(ge=1000, le=1_000_000)] = 10_000
    min_gendered: PositiveInt
    accuracy_margin: Annotated[float, Field(ge=0)]
    bleu_margin: Annotated[float, Field(ge=0)]
    chrf_margin: Annotated[float, Field(ge=0)] = 0.5
    likelihood_margin: Annotated[float, Field(ge=0)] = 0.01
    score_margin: Annotated[float, Field(ge=0)] = 0.05
    min_photos: PositiveInt
    hidden_words: WordChoice | None = None


class AuditRules(Section):
    min_count: PositiveInt
    purity: Annotated[float, Field(gt=0.5, le=1)]
    drop_leaking: bool


class Ambiguity(Section):
    corpus: Name | None
    system: Name
    counts: Annotated[list[PositiveInt], Field(min_length=2), AfterValidator(_distinct)] | None
    shares: Annotated[list[Annotated[int, Field(ge=1, le=100)]], Field(min_length=2), AfterValidator(_distinct)]
    updates: PositiveInt
    seeds: Annotated[list[Seed], BeforeValidator(_as_list), Field(min_length=1), AfterValidator(_distinct)]


class BitextFiles(Section):
    """Each list has a source file, then a target file, then gold links or further references."""

    folder: str
    train: Annotated[list[str], Field(min_length=2, max_length=2)]
    dev: Annotated[list[str], Field(min_length=3)]
    test: Annotated[list[str], Field(min_length=3)]
    links: str | None = None
    translate_dev: Annotated[list[str], Field(min_length=2)] | None = None
    translate_test: Annotated[list[str], Field(min_length=2)] | None = None

    @model_validator(mode="after")
    def _tunes_what_it_translates(self) -> Self:
        if (self.translate_dev is None) != (self.translate_test is None):
            raise ValueError("give both translate_dev and translate_test, or neither")
        return self

    def paths(self, key: str) -> list[str]:
        names = getattr(self, key) or []
        return [str(Path(self.folder, name)) for name in ([names] if isinstance(names, str) else names)]

    def all_paths(self) -> list[str]:
        return [path for key in type(self).model_fields if key != "folder" for path in self.paths(key)]


class Compute(Section):
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")]
    train_threads: PositiveInt
    jobs_per_gpu: PositiveInt
    reread_files: bool = False


class Cluster(Section):
    partition: str | None
    gpu_partition: str | None
    account: str | None
    train_minutes: PositiveInt


class FairseqEnvironment(Section):
    python: str | None


class Settings(Section):
    study: str
    data_dir: str
    corpora: Names | None
    systems: Names
    seeds: Annotated[list[Seed], BeforeValidator(_as_list), Field(min_length=1)]
    corpus_definitions: dict[Name, Corpus]
    public_files: dict[Name, PublicFiles]
    system_definitions: dict[Name, SystemDefinition]
    words: Words
    filter: Filter
    download: Download
    split: SplitSizes
    backtranslation: Backtranslation
    text: Text
    features: Features
    model: ModelShape
    training: Training
    search: Search
    asking: Asking
    wrong_images: WrongImages
    probes: Annotated[list[str], BeforeValidator(_as_list)] = ["other_gender", "blank", "none"]
    metrics: Annotated[list[str], BeforeValidator(_as_list)] = []
    evaluation: Evaluation
    audit: AuditRules
    ambiguity: Ambiguity
    bitexts: Names | None
    bitext_definitions: dict[Name, BitextFiles]
    eflomal: bool
    engine: Literal["mmtcheck", "fairseq"]
    fairseq: FairseqEnvironment
    compute: Compute
    cluster: Cluster

    @classmethod
    def _hint(cls, key: str) -> str:
        if key in Corpus.model_fields:
            return "It belongs to a corpus, under `corpus_definitions`."
        return super()._hint(key)


class StudySettings(Settings):
    """A whole study's, which must also fit together. A single step is given only some."""

    @model_validator(mode="after")
    def _labels_synthetic_data(self) -> Self:
        for name, corpus in self.corpus_definitions.items():
            if corpus.synthetic and "synthetic" not in name:
                raise ValueError(f"call the corpus '{name}' 'synthetic_{name}', so that every table says so")
        return self

    @model_validator(mode="after")
    def _selects_what_is_defined(self) -> Self:
        for kind, chosen, defined in [
            ("corpus", self.corpora or [], list(self.corpus_definitions)),
            ("corpus", list(filter(None, [self.ambiguity.corpus])), self.corpora or list(self.corpus_definitions)),
            ("system", [*self.systems, self.ambiguity.system], list(self.system_definitions)),
            ("bitext", self.bitexts or [], [*self.bitext_definitions, "synthetic"]),
        ]:
            for name in chosen:
                if name not in defined:
                    raise ValueError(f"there is no {kind} '{name}'. {suggest(name, defined)}")
        for name in self.systems if self.engine == "fairseq" else []:
            if ":" in (self.system_definitions[name].fusion or ""):
                raise ValueError(f"the system '{name}' has a fusion of your own, which fairseq cannot run")
            if self.system_definitions[name].choice_weight != 1:
                raise ValueError(f"the system '{name}' has a choice_weight, which fairseq cannot train with")
        for key in ("corpora", "systems", "seeds", "bitexts"):
            listed = getattr(self, key) or []
            if len(set(listed)) < len(listed):
                raise ValueError(f"{key} lists the same one twice: {listed}")
        return self
