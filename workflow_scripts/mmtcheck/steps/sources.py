"""Steps that make a corpus's source side, and keep it from telling what only the photo should."""

from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import get_args

from mmtcheck.alignment.leaks import Audit
from mmtcheck.commands import options
from mmtcheck.commands.options import argument, command, one_of, output, settings_of
from mmtcheck.corpora.rows import read_rows, write_rows
from mmtcheck.errors import InputError, some_of
from mmtcheck.runtime.progress import log
from mmtcheck.settings.languages import language_code
from mmtcheck.settings.sections import TranslatorName
from mmtcheck.storage.files import read_lines, read_parallel, write_lines
from mmtcheck.text.word_lists import TURKISH, hidden_words
from mmtcheck.translators.backtranslation import translate_with_settings

TRANSLATOR_FLAGS = (
    "translator",
    "language",
    "url",
    "api_key_env",
    "model",
    "threads",
    "requests_per_second",
    "timeout",
    "retries",
)


@command(
    argument("input", type=Path, help="one caption a line"),
    output("OUT.txt", "one translation a line"),
    argument("--translator", choices=get_args(TranslatorName), help="default: huggingface, a local model"),
    argument("--target", dest="language", help="the language to translate into (default: tr)"),
    argument("--url", help="your own server, in place of the provider's"),
    argument("--api-key-env", metavar="NAME", help="the variable that holds the key"),
    argument("--cache", type=Path, metavar="DIR", help="default: translation-cache/ beside the output"),
    argument("--model", help="for `huggingface`, a model's name or folder; for `openai`, its name"),
    argument("--weights", metavar="DIR", help="a copy of that model, from `mmtcheck fetch`"),
    argument("--device", default="auto", help="for `huggingface`: auto, cpu or cuda"),
    argument("--translations", type=Path, metavar="FILE", help="for `file`: what you already have"),
    argument("--threads", type=int, metavar="N", help="requests at once"),
    argument("--rate", dest="requests_per_second", type=float, metavar="N", help="requests a second"),
    argument("--timeout", type=float, metavar="S", help="for the whole of one request"),
    argument("--retries", type=int, metavar="N", help="further tries before the job stops"),
    argument("--max-tokens", type=int, metavar="N", help="for `openai`, of an answer with its reasoning"),
    argument("--table", action="store_true", help="read a table of captions, and fill in `source`"),
    options.SETTINGS,
)
def backtranslate_command(args: Namespace) -> None:
    """Translate English captions into a language without gender: a line out for each line in.

    A caption that the translator refuses or loops on is named, and gets an empty line, or in a table no row.
    A key comes from a variable named after the translator, such as DEEPL_API_KEY or GOOGLE_CLOUD_API_KEY.

    example:
      mmtcheck backtranslate captions.en -o captions.tr --translator libre --url http://localhost:5000
    """
    settings = settings_of(args, backtranslation={flag: getattr(args, flag) for flag in TRANSLATOR_FLAGS})
    cache = args.cache or args.output.parent / "translation-cache"
    translate = partial(
        translate_with_settings,
        settings=settings,
        folder=cache,
        weights=args.weights,
        device=args.device,
        max_tokens=args.max_tokens,
    )
    if settings.backtranslation.translator == "file":
        if not args.translations or args.table:
            raise InputError("The translator `file` takes plain lines, and --translations with one for each.")
        write_lines(args.output, read_parallel([args.input, args.translations])[1])
    elif args.table:
        rows = read_rows(args.input)
        sources = iter(translate([row.caption for row in rows if not row.source]))
        rows = [row._replace(source=row.source or next(sources)) for row in rows]
        write_rows(args.output, (row for row in rows if row.source or not row.caption))
    else:
        write_lines(args.output, translate(read_lines(args.input)))


@command(
    argument("pairs", type=Path, help="a table with caption and source"),
    one_of(
        argument("--words", metavar="KIND", help="gender, colour, or a file of English words"),
        argument("--list", dest="words", nargs="+", metavar="WORD", help="or the words themselves"),
    ),
    argument("--languages", type=language_code, nargs=2, required=True, metavar=("SOURCE", "TARGET")),
    argument("--learn-from", type=Path, metavar="PAIRS", help="a larger table, for the aligner to read too"),
    output("HIDDEN.tsv", "the same table with masks"),
    argument("--found", type=Path, metavar="JSON", help="write what was masked, and what still gives it away"),
    options.SETTINGS,
)
def hide_command(args: Namespace) -> None:
    """Mask, on the source side, the words that only the photo should tell. The captions stay whole.

    One side must be English. In any other language, the aligner finds what translates the hidden words.
    Only gender in Turkish goes by a list of nouns, in all their suffixed forms.

    example:
      mmtcheck hide pairs.tsv --words colour --languages zh en -o hidden.tsv --found hidden.json
    """
    from mmtcheck.alignment.hiding import learn_phrases, mask, summarise_hiding, turkish_nouns_in

    settings, rows = settings_of(args), read_rows(args.pairs)
    hidden, source_is_english = hidden_words(args.words, settings.words), args.languages[0] == "en"
    if "en" not in args.languages:
        raise InputError("The hidden words are English, so the source or the target must be.")
    hides_gender = isinstance(args.words, str) and args.words.lower() == "gender"
    if source_is_english:
        phrases: set[tuple[str, ...]] = {(word,) for word in hidden}
    elif args.languages[0] == TURKISH and hides_gender and not settings.words.nouns:
        phrases = turkish_nouns_in([row.source for row in rows])
    else:
        known = rows + (read_rows(args.learn_from) if args.learn_from else [])
        phrases = learn_phrases([row.caption for row in known], [row.source for row in known], hidden)
    masked = [mask(row.source, phrases) for row in rows]
    english = [row.caption if args.languages[1] == "en" else row.source for row in rows]
    found = summarise_hiding(english, masked, hidden, settings.audit)
    if not found.masked and not args.learn_from:
        raise InputError(f"No source in {args.pairs} has a word to hide.")
    write_rows(args.output, (row._replace(source=source) for row, (source, _) in zip(rows, masked, strict=True)))
    if args.found:
        found.save(args.found)
    log.info(f"Masked {some_of(list(found.masked)) or 'nothing'}.")
    log.info(f"{found.missed:,} of {found.sentences:,} sentences with a hidden word got no mask.")
    log.info(f"Still telling: {some_of(list(found.hints)) or 'no word'}.")


@command(
    argument("pairs", type=Path, help="a table with caption and source"),
    argument("--audit", type=Path, required=True, metavar="AUDIT.json", help="from `mmtcheck audit`"),
    output("KEPT.tsv", "the other pairs"),
)
def drop_leaks_command(args: Namespace) -> None:
    """Leave out the sentence pairs whose source side has a word that tells the gender.

    example:
      mmtcheck drop-leaks pairs.tsv --audit audit.json -o kept.tsv
    """
    rows, found = read_rows(args.pairs), Audit.load(args.audit)
    kept = [row for row in rows if not found.leaks(row.source)]
    if emptied := {row.split for row in rows} - {row.split for row in kept}:
        raise InputError(
            f"{args.pairs}: every sentence of the split '{min(emptied)}' leaks, so none would be left. "
            f"The words are in {args.audit}. Set audit: {{drop_leaking: false}} to keep them."
        )
    write_rows(args.output, kept)
    log.info(f"Dropped {len(rows) - len(kept):,} of {len(rows):,} pairs.")
