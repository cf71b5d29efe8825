"""Which features a system reads on one part of a corpus, and where they come from."""

import re
from dataclasses import dataclass
from pathlib import Path

from mmtcheck.settings.sections import (
    FUSIONS_READ,
    PUBLISHED_FEATURES,
    PUBLISHED_FILES,
    Features,
    Settings,
    SystemDefinition,
)
from mmtcheck.settings.studies import expanded
from mmtcheck.storage.files import fingerprint
from mmtcheck.vision.given import names_file
from mmtcheck.workflow.corpus_files import CorpusFiles, published_files
from mmtcheck.workflow.receipts import CACHE

DEFAULT_SYSTEM = SystemDefinition(fusion="gated")


@dataclass(frozen=True)
class FeatureFiles:
    """A system's `backbone` or `features` come first, then the corpus's `features`, then the study's backbone."""

    settings: Settings
    corpus: CorpusFiles
    part: str
    system: SystemDefinition = DEFAULT_SYSTEM

    @property
    def given(self) -> str | None:
        return None if self.system.backbone else self.system.features or self.corpus.definition.features

    @property
    def published(self) -> dict[str, str]:
        return self.corpus.published(self.part) if self._is_default and not self.given else {}

    @property
    def _is_default(self) -> bool:
        """Whether the system reads the same features as one that sets neither `backbone` nor `features`."""
        features = self.corpus.definition.features
        backbone = None if features else self.settings.features.backbone
        return self.system.backbone in (None, backbone) and self.system.features in (None, features)

    @property
    def encoder(self) -> Features:
        if self.given:
            return Features.given_in(self.given)
        if self.published:
            return PUBLISHED_FEATURES
        usual = self.settings.features
        if self.system.backbone in (None, usual.backbone):
            return usual.settled()
        return usual.model_copy(update={"backbone": self.system.backbone, "recipe": None}).settled()

    @property
    def key(self) -> str:
        """Systems with the same key share their features. It is empty for the default features."""
        if self._is_default:
            return ""
        name = re.sub(r"\W+", "-", Path(self.given or self.encoder.backbone).name)[:40]
        return f"{name}-{fingerprint([self.system.backbone, self.system.features])[:6]}"

    @property
    def exist(self) -> bool:
        return bool(self.given or self.published) or self.corpus.photos_exist(self.part)

    @property
    def index(self) -> str:
        """The index's path. It is in the cache, so that it is deleted with the features that it points to."""
        name = ".".join(filter(None, [self.settings.study, self.corpus.name, self.part, self.key]))
        return f"{CACHE}/features/{name}.json"

    @property
    def given_files(self) -> list[str]:
        if not self.given:
            return []
        names = names_file(Path(self.given))
        return [self.given, str(names)] if self.given.endswith(".npy") and names.exists() else [self.given]

    @property
    def captions(self) -> str:
        return self.corpus.captions_table(self.part)

    @property
    def sources(self) -> list[str]:
        """The photos, or the features that stand in for them."""
        if self.published:
            return self.values()
        return self.given_files or self.corpus.photo_inputs(self.part)

    @property
    def source_flags(self) -> list[str]:
        if self.given:
            return ["--given", self.given]
        return [] if self.published else ["--photos", *map(str, expanded(self.corpus.photos(self.part)))]

    @property
    def published_flags(self) -> list[str]:
        return [word for split, prefix in self.published.items() for word in ("--published", split, prefix)]

    @property
    def weights(self) -> list[str]:
        return [] if self.published else self.values()

    def values(self, fusion: str | None = None) -> list[str]:
        """The files that determine the features' values, other than the photos: weights, or published features."""
        encoder = self.encoder
        if self.given:
            return []
        if self.published:
            unread = tuple(end for kind, end in PUBLISHED_FILES.items() if FUSIONS_READ.get(fusion or "", kind) != kind)
            files = (file for prefix in self.published.values() for file in published_files(prefix))
            return [file for file in files if not file.endswith(unread)]
        if encoder.is_timm_name:
            return [f"{CACHE}/backbones/{encoder.backbone}.safetensors"] if encoder.pretrained else []
        is_on_hub = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", encoder.backbone) and not Path(encoder.backbone).exists()
        return [f"{CACHE}/backbones/{encoder.backbone}/model" if is_on_hub else encoder.backbone]
