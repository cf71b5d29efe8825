"""One run of `discover`, from a corpus's rows to the files in its folder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from mmtcheck.discovery.corpus import Corpus
from mmtcheck.discovery.files import KeptChoices, write_choices, write_test
from mmtcheck.discovery.finds import discover, sizes_of
from mmtcheck.discovery.photos import Photos, first_copies
from mmtcheck.discovery.reading import Parallel
from mmtcheck.discovery.results import CHOICES_FILE, SUMMARY_FILE, TEST_FOLDER, Discovery, Summary
from mmtcheck.report.discovery import write_report
from mmtcheck.report.writing import REPORT
from mmtcheck.settings.languages import language_code
from mmtcheck.settings.provenance import Provenance
from mmtcheck.storage.folders import is_edited, output_folder


@dataclass(frozen=True)
class Search:
    """`index_of` gives the features of the named photos. It may keep files in the folder that it is given."""

    corpus: Parallel
    index_of: Callable[[Sequence[str], Path], Path]
    split: str | None
    seed: int
    copies_photos: bool

    def run(self, folder: Path, choices: Path | None, inputs: Sequence[Path], provenance: Provenance) -> Summary:
        """The folder's own list of `choices` counts if it has been edited, and is then left as it is."""
        own_list, photos = folder / CHOICES_FILE, self.corpus.photos
        choices = choices or (own_list if is_edited(folder, CHOICES_FILE) else None)
        kept = KeptChoices(choices) if choices else None
        writes_list = not choices or choices.resolve() != own_list.resolve()
        names = [REPORT, SUMMARY_FILE, TEST_FOLDER, *([CHOICES_FILE] if writes_list else [])]
        with output_folder(folder, names, inputs=[*inputs, *photos]) as new:
            with TemporaryDirectory(dir=new) as scratch:
                summary, examples, test = self._found(kept, Path(scratch))
            summary = summary.model_copy(update={"provenance": provenance})
            summary.save(new / SUMMARY_FILE)
            if writes_list:
                write_choices(new / CHOICES_FILE, summary)
            if test:
                write_test(new / TEST_FOLDER, test, photos if self.copies_photos else (), self.corpus.language)
            write_report(new / REPORT, summary, examples, photos)
        return summary

    def _found(self, kept: KeptChoices | None, scratch: Path) -> Discovery:
        rows, language, photos = self.corpus
        divided = partial(Corpus.of, rows, self.split, self.seed, language and language_code(language))
        corpus = divided()
        if corpus.is_too_small:  # So no photo need be encoded.
            return Discovery(sizes_of(corpus), [], [])
        index = self.index_of(list(dict.fromkeys(row.image for row in rows)), scratch)
        if copies := first_copies(index):
            corpus = divided(copies)
        if corpus.is_too_small:  # Now that copies count as one.
            return Discovery(sizes_of(corpus), [], [])
        return discover(corpus, Photos.of(corpus, index, photos), kept.struck if kept else None)
