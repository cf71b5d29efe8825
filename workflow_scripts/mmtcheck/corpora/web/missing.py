"""Photos that are probably still there, but that their hosts would not give just now."""

from collections import Counter
from collections.abc import Mapping

from mmtcheck.corpora.web.hosts import host_of
from mmtcheck.corpora.web.photo_store import OK, Outcome
from mmtcheck.errors import StepError, some_of
from mmtcheck.net.retries import NO_ANSWER, may_pass

SILENT = NO_ANSWER | {"timeout"}
FEWEST_THAT_MATTER = 10


def too_many_missing(outcomes: Mapping[str, Outcome], max_share: float) -> list[str]:
    """Their URLs, or none if they are few. A silent host that never gave a photo is dead, as many old ones are."""
    alive = {host_of(url) for url, outcome in outcomes.items() if outcome.status == OK}
    missing = [
        url
        for url, outcome in outcomes.items()
        if may_pass(outcome.status) and (outcome.status not in SILENT or host_of(url) in alive)
    ]
    return missing if len(missing) >= FEWEST_THAT_MATTER and len(missing) > max_share * len(outcomes) else []


def require_few_missing(outcomes: Mapping[str, Outcome], max_share: float) -> None:
    if missing := too_many_missing(outcomes, max_share):
        causes = Counter((host_of(url), outcomes[url].status) for url in missing)
        listed = [f"{count:,} at {host} ({status})" for (host, status), count in causes.most_common()]
        raise StepError(
            f"{len(missing):,} of {len(outcomes):,} photos are still missing for a cause that may pass: "
            f"{some_of(listed)}. Run the same command again later, which asks only for those. "
            "To go on without them, set `download: {max_missing: 1}`."
        )
