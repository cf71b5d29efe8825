"""The report: one HTML file that works offline."""

from collections.abc import Iterable, Mapping
from functools import partial
from hashlib import sha256
from pathlib import Path

import yaml

from mmtcheck import wording as numbers
from mmtcheck.errors import InputError
from mmtcheck.evaluation.results import SetResult
from mmtcheck.evaluation.table import Results
from mmtcheck.metrics.metric import Metric
from mmtcheck.metrics.registry import METRICS, metric_named
from mmtcheck.report import wording
from mmtcheck.report.claims import claim, comparisons
from mmtcheck.report.gallery import Gallery, SampleLine, data_uri, outcome_counts
from mmtcheck.report.latex import latex
from mmtcheck.report.overview import Overview
from mmtcheck.report.paper import printed_cells
from mmtcheck.report.printed import DROPS_HEADER, PAIRS_HEADER, PAIRS_NOTE, drop_rows, pair_rows
from mmtcheck.report.templating import render
from mmtcheck.storage.files import file_sha256, write_bytes
from mmtcheck.testsets.conditions import RIGHT, WRONG, Condition
from mmtcheck.testsets.probes import conditions_among
from mmtcheck.testsets.test_set import TestSet
from mmtcheck.vision.photos import checksum_lines, read_photos

MEDIA_TYPES = {".tex": "application/x-tex", ".svg": "image/svg+xml", ".pdf": "application/pdf"}
OF_A_STUDY = ["funnels", "hidden", "discoveries", "audits", "narrow_curves"]


def _details_of(result: SetResult) -> list[tuple[Metric, Condition]]:
    """What the mean hides: a metric and its condition for each row."""

    def exists(metric: Metric, condition: Condition) -> bool:
        return any(found.mean(metric.name, condition) is not None for found in result.systems.values())

    details = [m for m in METRICS if m.place == "details"]
    rows = [(m, RIGHT if exists(m, RIGHT) else WRONG) for m in details]
    conditions = conditions_among(score.condition for found in result.systems.values() for score in found.scores)
    rows += [(m, probe) for m in METRICS if m not in details for probe in conditions if probe not in (RIGHT, WRONG)]
    return [row for row in rows if exists(*row)]


def write_page(
    path: Path,
    results: Results,
    inputs: Iterable[Path] = (),
    plots: Mapping[str, bytes] | None = None,
    of_study: Mapping[str, object] | None = None,
) -> None:
    """`inputs` are checksummed beside the test sets. `plots` are files, by name, for the reader to take away."""
    files = {"table2.tex": f"{latex(results)}\n".encode(), **(plots or {})}
    provenance = results.provenance.with_libraries(found.libraries for *_, found in results.cells())
    page = render(
        "report.html",
        results=results,
        overview=Overview(results),
        claim=partial(claim, results),
        comparisons=comparisons(results),
        printed_cells=partial(printed_cells, results),
        metric_named=metric_named,
        files={name: data_uri(content, MEDIA_TYPES[Path(name).suffix]) for name, content in files.items()},
        wording=wording,
        numbers=numbers,
        right_and_wrong=(RIGHT, WRONG),
        details={name: _details_of(result) for name, result in results.sets.items()},
        pairs_header=PAIRS_HEADER,
        pairs={name: pair_rows(results, result) for name, result in results.sets.items() if result.pairs},
        pairs_note=PAIRS_NOTE,
        drops_header=DROPS_HEADER,
        drops={name: drop_rows(results, result) for name, result in results.sets.items()},
        gallery=Gallery(results),
        outcome_counts=outcome_counts,
        sample_lines={name: SampleLine.of(test) for name, test in results.tests.items() if test.sources},
        checksums=_checksums(results.tests, inputs),
        provenance=provenance,
        settings=yaml.safe_dump(provenance.settings, sort_keys=False, allow_unicode=True),
        **{**dict.fromkeys(OF_A_STUDY, ()), **(of_study or {})},
    )
    write_bytes(path, page.encode())


def _checksums(tests: Mapping[str, TestSet], inputs: Iterable[Path]) -> dict[str, str]:
    """SHA-256. A pipe has been read already, and is left out."""
    paths = [*inputs, *(path for test in tests.values() for path in test.files.read)]
    found = {str(path): file_sha256(path) for path in paths if path.is_file()}
    for name, test in tests.items():
        if test.images and test.files.photos:
            found[f"{numbers.counted(len(set(test.whole_photos)), 'photo')} of {name}"] = _checksum_of_photos(test)
    return found


def _checksum_of_photos(test: TestSet) -> str:
    """That of the list which `sha256sum` prints for them, in the order of their names."""
    digests = {name: test.files.checksums.get(name, "") for name in test.whole_photos}
    try:
        unread = [name for name, digest in digests.items() if not digest]
        digests |= {name: sha256(content).hexdigest() for name, content in read_photos(test.files.photos, unread)}
    except InputError:
        return "none, since they could not all be read"
    return sha256("".join(f"{line}\n" for line in checksum_lines(digests)).encode()).hexdigest()
