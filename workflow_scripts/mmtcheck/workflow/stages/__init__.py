"""Every stage of the workflow. Importing a module declares its stages."""

from mmtcheck.workflow.stage import STAGES
from mmtcheck.workflow.stages import alignment, ambiguity, data, models, reports

__all__ = ["STAGES", "alignment", "ambiguity", "data", "models", "reports"]
