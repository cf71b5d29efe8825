"""Downloaded photos, named by their content, and a journal of what each URL gave."""

import hashlib
import io
from dataclasses import asdict, dataclass
from pathlib import Path

import requests
from PIL import Image

from mmtcheck.net.client import AGENT, Client
from mmtcheck.net.retries import FetchError, may_pass
from mmtcheck.settings.sections import Download
from mmtcheck.storage.files import atomic
from mmtcheck.storage.records import Journal
from mmtcheck.vision.decoding import FORMATS, BadPhotoError, decode_photo

OK = "ok"
OPT_OUTS = {"noai", "noimageai", "noindex", "noimageindex", "none"}
# In these rules of `X-Robots-Tag`, what stands before the colon is not a crawler's name.
RULES_WITH_VALUES = {"max-snippet", "max-image-preview", "max-video-preview", "unavailable_after"}
DEPEND_ON_LIMITS = {"too_many_bytes", "too_many_pixels", "private_address"}


@dataclass(frozen=True, slots=True)
class DownloadResult:
    """A failure with `awaits_last_try` is tried once more, after all other photos."""

    status: str
    path: str = ""
    size: int = 0
    awaits_last_try: bool = False

    @property
    def sha256(self) -> str:
        return Path(self.path).stem


def opts_out(header: str) -> bool:
    """Whether an `X-Robots-Tag` forbids this use, for all crawlers or for ours."""
    applies = True
    for rule in header.lower().split(","):
        crawler, colon, rest = (part.strip() for part in rule.partition(":"))
        if colon and crawler not in RULES_WITH_VALUES and " " not in crawler:
            applies, rule = crawler in (AGENT, "*"), rest
        if applies and OPT_OUTS & set(rule.split()):
            return True
    return False


def _honour_opt_out(response: requests.Response) -> None:
    if any(map(opts_out, response.raw.headers.getlist("X-Robots-Tag"))):
        raise FetchError("opted_out")


class PhotoStore:
    def __init__(self, folder: Path, settings: Download) -> None:
        self._folder, self._settings = folder, settings
        self._journal = Journal(folder / "journal")
        self._client = Client(settings.timeout, settings.max_bytes, settings.allow_private_hosts)
        self._limits = [settings.max_bytes, settings.max_pixels, settings.allow_private_hosts]

    def settled(self) -> dict[str, DownloadResult]:
        """Each URL's latest result, unless its file is gone or the settings ask for another try."""
        outcomes = {}
        for record in self._journal.read():
            url, awaits_last_try = record["url"], record.get("awaits_last_try", False)
            outcome = outcomes[url] = DownloadResult(record["status"], record["path"], record["size"], awaits_last_try)
            if outcome.status == OK:
                stands = self._holds(outcome)
            elif outcome.status in DEPEND_ON_LIMITS:
                stands = record["limits"] == self._limits
            else:
                stands = not (self._settings.retry_failed and may_pass(outcome.status))
            if not stands:
                del outcomes[url]
        return outcomes

    def record(self, url: str, outcome: DownloadResult) -> None:
        self._journal.append({"url": url, **asdict(outcome), "limits": self._limits})

    def download(self, url: str) -> DownloadResult:
        """Stores the photo's bytes as they came, whatever the server calls them. Raises FetchError."""
        content = self._client.fetch(requests.Request("GET", url), _honour_opt_out).content
        try:
            decode_photo(content, self._settings.max_pixels, quickly=True)
        except BadPhotoError as error:
            raise FetchError(error.cause) from error
        photo = Image.open(io.BytesIO(content), formats=FORMATS)
        if min(photo.size) == 1:
            raise FetchError("placeholder")
        digest, kind = hashlib.sha256(content).hexdigest(), str(photo.format).lower()
        suffix = "jpg" if kind in ("jpeg", "mpo") else kind
        outcome = DownloadResult(OK, f"photos/{digest[:2]}/{digest}.{suffix}", len(content))
        if not self._holds(outcome):
            with atomic(self._folder / outcome.path, sync=False) as file:  # `settled` checks its size.
                file.write(content)
        self.record(url, outcome)
        return outcome

    def _holds(self, outcome: DownloadResult) -> bool:
        path = self._folder / outcome.path
        return path.is_file() and path.stat().st_size == outcome.size
