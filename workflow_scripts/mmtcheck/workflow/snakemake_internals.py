"""All that we use of Snakemake's `workflow` object, which is no public API. `pyproject.toml` bounds its version."""

from collections.abc import Callable, Mapping
from typing import Any


class Session:
    def __init__(self, workflow: Any) -> None:
        self._workflow, self.is_main_process = workflow, workflow.is_main_process
        self.uses_conda = any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method)

    def limit_resources(self, totals: Callable[[bool], Mapping[str, int]]) -> None:
        """`totals` is told whether the jobs run on this machine. The user's own limits stand."""
        for name, total in totals(self._workflow.local_exec).items():
            if name not in self._workflow.global_resources:
                self._workflow.register_resource(name, total)

    def describe_rule(self, name: str, docstring: str | None) -> None:
        self._workflow.get_rule(name).docstring = docstring

    def outputs(self) -> set[str]:
        return {str(path) for job in self._workflow.dag.jobs for path in job.output}
