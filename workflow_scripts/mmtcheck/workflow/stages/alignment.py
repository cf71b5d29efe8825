"""Symmetric Probabilistic Alignment beside other aligners, and translation by example with each."""

from pathlib import Path

from mmtcheck.errors import InputError
from mmtcheck.settings.sections import BitextFiles, Settings
from mmtcheck.workflow.plan import ALIGNMENT, Plan
from mmtcheck.workflow.resources import Hardware
from mmtcheck.workflow.stage import BITEXT, Job, Scope, Stage

SYNTHETIC = BitextFiles(
    folder=f"{ALIGNMENT}/synthetic/data",
    train=["train.source", "train.target"],
    dev=["dev.source", "dev.target", "dev.gold", "dev.gold2"],
    test=["test.source", "test.target", "test.gold", "test.gold2"],
    translate_dev=["translate_dev.source", "translate_dev.target", "translate_dev.target2"],
    translate_test=["translate_test.source", "translate_test.target", "translate_test.target2"],
)


def chosen_bitexts(settings: Settings, to_translate: bool = False) -> list[str]:
    """Those that the settings name, or else those whose folder exists, or else the generated one."""
    defined = settings.bitext_definitions | {"synthetic": SYNTHETIC}
    at_hand = [name for name, files in settings.bitext_definitions.items() if Path(files.folder).is_dir()]
    chosen = [name for name in settings.bitexts or at_hand if defined[name].translate_test or not to_translate]
    return chosen or ["synthetic"]


def check_bitexts(settings: Settings) -> None:
    for name in settings.bitexts or []:
        files = settings.bitext_definitions.get(name)
        if files and (absent := [path for path in files.all_paths() if not Path(path).exists()]):
            raise InputError(f"The bitext '{name}' lacks {', '.join(absent)}. See docs/alignment.md for how to get it.")


def _files(plan: Plan, bitext: str) -> BitextFiles:
    return plan.settings.bitext_definitions.get(bitext, SYNTHETIC)


@Stage(
    Scope(SYNTHETIC.folder, f"{ALIGNMENT}/synthetic/logs/"),
    [Path(path).name for path in SYNTHETIC.all_paths()],
    log="generate",
    version=None,
)
def generate_bitext(plan: Plan) -> Job:
    """Write a synthetic pair of languages."""
    return Job([], [])


@Stage(BITEXT, ["dictionary.safetensors"], Hardware(4000, 30), version=2)
def dictionary(plan: Plan, bitext: str) -> Job:
    """Learn a dictionary in both directions."""
    texts = [_files(plan, bitext).paths(split)[:2] for split in ("train", "dev", "test")]
    return Job([path for text in texts for path in text], [word for text in texts for word in ("--train", *text)])


@Stage(BITEXT, ["unseen.safetensors"], Hardware(4000, 30), variant_of="dictionary")
def unseen_dictionary(plan: Plan, bitext: str) -> Job:
    """Learn a dictionary from the training text alone."""
    paths = _files(plan, bitext).paths("train")
    return Job(paths, ["--train", *paths])


def _judged(plan: Plan, bitext: str, split: str) -> Job:
    paths, words = _files(plan, bitext).paths(split), f"{ALIGNMENT}/{bitext}/dictionary.safetensors"
    return Job([words, *paths], ["--dictionary", words, f"--{split}", *paths[:2], "--gold", *paths[2:]])


@Stage(BITEXT, ["weights.json"], Hardware(2000, 30), log="tune")
def tune_aligner(plan: Plan, bitext: str) -> Job:
    """Tune the weights and thresholds on development gold."""
    return _judged(plan, bitext, "dev")


def _with(job: Job, bitext: str, flags: dict[str, list[str]]) -> Job:
    """The job with the tuned weights, and with those of the flags that have files."""
    flags = {"--weights": [f"{ALIGNMENT}/{bitext}/weights.json"]} | {flag: v for flag, v in flags.items() if v}
    arguments = [word for flag, paths in flags.items() for word in (flag, *paths)]
    return Job(
        [*job.inputs, *(p for paths in flags.values() for p in paths)], [*job.arguments, "--name", bitext, *arguments]
    )


@Stage(BITEXT, ["alignment.tsv", "overview.tsv", "example.json"], Hardware(2000, 30), log="compare")
def compare_aligners(plan: Plan, bitext: str) -> Job:
    """Measure every aligner on test gold."""
    files = _files(plan, bitext)
    others = {"--links": files.paths("links"), "--eflomal": files.paths("train") if plan.settings.eflomal else []}
    others["--unseen"] = [f"{ALIGNMENT}/{bitext}/unseen.safetensors"]
    return _with(_judged(plan, bitext, "test"), bitext, others)


@Stage(
    Scope("results", f"{ALIGNMENT}/"),
    ["alignment.tsv", "alignment_overview.tsv", "alignment.html"],
    log="report",
    category="Alignment",
)
def alignment_report(plan: Plan) -> Job:
    """Write all language pairs' results as tables and a page."""
    folders = [f"{ALIGNMENT}/{bitext}" for bitext in chosen_bitexts(plan.settings)]
    return Job(
        [f"{folder}/{name}" for folder in folders for name in ("alignment.tsv", "overview.tsv", "example.json")],
        folders,
    )


@Stage(BITEXT, ["ebmt/ebmt.tsv", "ebmt/ablation.tsv"], Hardware(4000, 60), log="ebmt")
def compare_ebmt(plan: Plan, bitext: str) -> Job:
    """Translate by example with each aligner."""
    splits = {"--train": "train", "--dev": "translate_dev", "--test": "translate_test"}
    return _with(Job([], []), bitext, {flag: _files(plan, bitext).paths(split) for flag, split in splits.items()})
