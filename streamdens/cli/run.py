"""Sets up a run on a stream from the user's options, and sums it up."""

import os
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from datetime import timedelta
from itertools import combinations

from streamdens import inspection
from streamdens.cli.job import Figure, Job, Setting
from streamdens.cli.loop import Loop
from streamdens.cli.mismatches import check_columns
from streamdens.cli.models import Recipe, arguments_of
from streamdens.cli.options import Answering, Reading
from streamdens.cli.outcome import Outcome, cost_figures, count_figure, key_figures
from streamdens.cli.signals import StopRequest
from streamdens.cli.state import Checkpoint, load_state, locked
from streamdens.cli.wrapping import Lateness, per_key
from streamdens.io.errors import InputError
from streamdens.io.files.base import FileOptions
from streamdens.io.opening import open_source
from streamdens.io.output import Output
from streamdens.io.reading.blocks import BlockParser
from streamdens.io.reading.columns import Columns
from streamdens.io.reading.kinds import ColumnKinds
from streamdens.io.reading.labels import LabelSpellings
from streamdens.io.reading.notation import Notation
from streamdens.io.rejects import Rejects
from streamdens.io.source import Records


@dataclass(frozen=True)
class Run:
    reading: Reading
    answering: Answering
    recipe: Recipe
    make_job: Callable[[Setting], Job]
    target: str | None = None
    only: str | None = None
    lateness: Lateness = field(default_factory=Lateness)
    is_numeric: bool = False

    def execute(self) -> Outcome:
        reading, answering = self.reading, self.answering
        self._check_options()
        learning = not answering.no_learn
        columns = Columns(
            self.target,
            reading.time,
            reading.weight,
            answering.id,
            self.only,
            answering.ignore or (),
            reading.by,
            self.lateness.join_labels,
            self.is_numeric,
        )
        output = Output(answering.output, answering.output_format) if answering.output else None
        rejects = Rejects(reading.rejects)
        notation = Notation(reading.decimal.value, reading.missing or (), reading.date_format)
        file_options = FileOptions(
            wanted=[name for name in columns.required(learning) if name],
            encoding=reading.encoding,
            decimal=notation.decimal,
            has_header=not reading.no_header,
            may_grow=reading.resume,
        )
        source = open_source(reading.source, file_options, reading.broker_settings)
        with closing(source), ExitStack() as stack:
            resumes = source.always_resumes or reading.resume
            state_path = reading.state if learning or resumes else None
            if state_path:
                stack.enter_context(locked(state_path))
            stop = stack.enter_context(StopRequest(source.stop))
            state, is_new = self._find_state()
            if keyed := inspection.wrapper(state.model, "PerKey"):
                columns = replace(columns, key=keyed.key)
            if resumes:
                source.resume(state.positions)
            job = self.make_job(Setting(source, columns, state, output, rejects, learning))
            parser = self._make_parser(job.setting, notation)
            loop = Loop(job, parser, stop, state_path, reading.checkpoint_every)
            continues = not is_new and (resumes or source.is_live)
            loop.run(lambda: _records(job, parser, loop, continues, stack))
        return Outcome(
            model=state.model,
            figures=_figures(job, loop),
            stdout_is_taken="-" in (answering.output, reading.rejects),
            exit_code=128 + stop.signal if stop.signal and not source.is_live else 0,
        )

    def _check_options(self) -> None:
        reading, answering = self.reading, self.answering
        self.lateness.check(answering)
        if reading.resume and not reading.state:
            raise InputError("--resume needs --state, which holds the position")
        if reading.resume and reading.source == "-":
            raise InputError("--resume needs a file: standard input cannot be read again")
        if answering.no_learn and not (reading.state and reading.state.exists()):
            raise InputError("--no-learn needs a model to answer with: pass a saved one as --state")
        paths = {
            "SOURCE": reading.source,
            "--state": reading.state,
            "--output": answering.output,
            "--rejects": reading.rejects,
        }
        files = {
            flag: os.path.realpath(path)
            for flag, path in paths.items()
            if path and path not in ("-", os.devnull)
        }
        for first, second in combinations(files, 2):
            if files[first] == files[second]:
                raise InputError(f"{first} and {second} are the same file, {paths[first]}")

    def _find_state(self) -> tuple[Checkpoint, bool]:
        """Load the state or start one, and tell whether it is new."""
        path = self.reading.state
        if path and path.exists():
            state, is_new = load_state(path), False
            self.recipe.check(state.model, path)
        else:
            state, is_new = Checkpoint(self.recipe.build()), True
        state.model = self.lateness.wrap(per_key(state.model, self.reading, is_new), path)
        late = inspection.wrapper(state.model, "LateLabels")
        if late and late.default is not None:
            late.default = inspection.label_speller(state.labels)(late.default)
            state.labels += [late.default] * (late.default not in state.labels)
        return state, is_new

    def _make_parser(self, setting: Setting, notation: Notation) -> BlockParser:
        state = setting.state
        arguments = {
            name.removeprefix("density."): value
            for name, value in arguments_of(state.model).items()
            if value is not None
        }
        has_time = setting.columns.time or "time_feature" in arguments
        for name in "half_life", "span":
            if isinstance(arguments.get(name), timedelta) and setting.learning and not has_time:
                raise InputError(
                    f"a {name} that is a duration needs the events' times: pass --time"
                )
        declared = list(arguments.get("nominal_attributes", ()))
        limit = arguments.get("feature_limit", 1024)
        kinds = ColumnKinds(
            state.kinds, declared, notation, limit, takes_categories=self.only is None
        )
        labels = LabelSpellings(state.labels, arguments.get("class_limit", 0))
        return BlockParser(
            setting.columns,
            kinds,
            labels,
            notation,
            setting.learning,
            inspection.key_speller(inspection.wrapper(state.model, "PerKey")),
        )


def _records(job: Job, parser: BlockParser, loop: Loop, append: bool, stack: ExitStack) -> Records:
    """Open the outputs only when the source has proved readable, so a mistake erases nothing."""
    setting = job.setting
    sample = setting.source.preview()
    records = setting.source.records()
    parser.survey(setting.source.kinds, sample)
    check_columns(setting)
    if setting.rejects.output:
        stack.enter_context(closing(setting.rejects.output)).open("jsonl", append)
    if setting.output:
        default_format = "csv" if setting.source.header else "jsonl"
        stack.enter_context(closing(setting.output)).open(default_format, append)
        if names := job.output_columns():
            setting.output.expect(names)
    job.begin()
    return records


def _figures(job: Job, loop: Loop) -> list[Figure]:
    return [
        ("events", loop.events, ("events", f"{loop.events:,}")),
        count_figure("rejected", job.setting.rejects.count),
        *job.figures(),
        *key_figures(job.model),
        *cost_figures(loop.events_per_second, job.model),
    ]
