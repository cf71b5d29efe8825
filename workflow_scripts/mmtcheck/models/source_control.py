"""Does the model read the source?"""

from mmtcheck.models.cache import CachedModel
from mmtcheck.models.plan import RequestPlan
from mmtcheck.outputs.run import Run


def reads_source(model: CachedModel, whole: RequestPlan, plan: RequestPlan, run: Run, seed: int) -> bool | None:
    return None
