"""Imports are most of a small study's time, so the fork server of a test worker does them once for all its runs."""

from unittest.mock import patch

import snakemake.cli
import snakemake.report.html_reporter
import timm  # noqa: F401

import mmtcheck.report.page
import mmtcheck.report.plots
import mmtcheck.steps.results
import mmtcheck.workflow.launch
from mmtcheck.settings.studies import WORKFLOW


def run(arguments):
    """Snakemake, whose jobs go to the server that it is itself a fork of."""
    with patch.object(mmtcheck.workflow.launch.fork_server, "start"):
        snakemake.cli.main(["--snakefile", str(WORKFLOW / "Snakefile"), "--cores", "1", *arguments])
