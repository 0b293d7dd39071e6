"""The checks and the parts that a `Runner` starts with."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from streamdens import inspection
from streamdens.io import paths
from streamdens.io.errors import InputError
from streamdens.io.opening import is_url
from streamdens.io.options import StrPath
from streamdens.io.output import Output
from streamdens.io.reading.blocks import BlockParser
from streamdens.io.reading.conversion import ColumnKinds
from streamdens.io.reading.labels import LabelSpellings
from streamdens.io.reading.notation import Notation
from streamdens.io.source import Records
from streamdens.run.job import Context, Job
from streamdens.run.lock import journal_of, lock_of, outbox_of

# For a model that has no such limits of its own.
FEATURE_LIMIT, CLASS_LIMIT = 100_000, 1000


def check_start(
    source: str | None, state: Path | None, resume: bool, from_start: bool, no_learn: bool
) -> None:
    if resume and not state:
        raise InputError("--resume needs --state, which holds the position")
    if resume and source == "-":
        raise InputError("--resume needs a file: standard input cannot be read again")
    if from_start and (resume or is_url(source or "")):
        other = "--resume" if resume else "a broker, which always resumes"
        raise InputError(f"--from-start learns a file from its top, so it does not go with {other}")
    if no_learn and not (state and state.exists()):
        raise InputError("--no-learn needs a model to answer with: pass a saved one as --state")


def check_files(
    source: str | None,
    state: Path | None,
    outputs: Mapping[str, StrPath | None],
    broker_settings: StrPath | None,
) -> None:
    """Refuse outputs that would destroy an input, a model or each other."""
    files: dict[str, StrPath | int | None] = {
        "SOURCE": paths.STDIN if source == "-" else None if is_url(source or "") else source,
        "--state": state,
        "the lock of --state": state and lock_of(state),
        "the outbox of --state": state and outbox_of(state),
        "the journal of --state": state and journal_of(state),
        "--broker-settings": broker_settings,
    }
    paths.check_distinct(files | {k: paths.STDOUT if v == "-" else v for k, v in outputs.items()})
    for option, path in outputs.items():
        if path not in (None, "-"):
            paths.check_no_model(option, str(path))


def make_parser(context: Context, notation: Notation) -> BlockParser:
    state, columns = context.state, context.columns
    arguments = inspection.reading_arguments(state.model)
    declared = list(arguments.get("nominal_attributes", ()))
    limit = arguments.get("feature_limit", FEATURE_LIMIT)
    kinds = ColumnKinds(state.kinds, declared, notation, limit, columns.only is None)
    labels = LabelSpellings(state.labels, arguments.get("class_limit", CLASS_LIMIT))
    keyed = inspection.wrapper(state.model, "PerKey")
    spell_key = inspection.key_speller(keyed)
    parser = BlockParser(columns, kinds, labels, notation, context.learning, spell_key)
    parser.key_has = partial(inspection.key_has, keyed)
    parser.times.counts_seconds = state.counts_seconds or None
    return parser


def with_header(output: Output, job: Job, records: Records) -> Records:
    """Give a table its header now, or at the first record if that may add to the columns."""
    source = job.context.source
    if job.copies_columns and source.header and source.is_live:
        return _expecting(output, job, records)
    if source.header or not job.copies_columns:
        output.expect(job.output_columns())
    return records


def _expecting(output: Output, job: Job, records: Records) -> Records:
    for record in records:
        if record:
            output.expect(job.output_columns())
        yield record
        if record:
            break
    yield from records
