"""`streamdens detect`."""

from dataclasses import replace
from functools import partial
from typing import Annotated

from typer import Exit

from streamdens.cli.job import Figure, Job, Setting, unused_name
from streamdens.cli.models import DETECTORS, Recipe, parse_settings
from streamdens.cli.options import Answering, AsJson, Reading, Settings, option
from streamdens.cli.run import Run
from streamdens.io.errors import BadEvent, InputError
from streamdens.io.reading.parser import Observation
from streamdens.io.source import Record


def detect(
    reading: Reading,
    answering: Answering,
    threshold: Annotated[
        float,
        option("--threshold", "SCORE", None, "0.99 flags about 1% of a steady stream."),
    ] = 0.99,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Score each event, write it out if it is unusual, then learn it."""
    if not 0 <= threshold <= 1:
        raise InputError(f"--threshold is a score from 0 to 1, not {threshold}")
    answering = replace(answering, output=answering.output or "-")
    recipe = Recipe(DETECTORS, None, parse_settings(settings or []))
    outcome = Run(reading, answering, recipe, partial(Detection, threshold=threshold)).execute()
    outcome.print(as_json)
    raise Exit(outcome.exit_code)


class Detection(Job):
    def __init__(self, setting: Setting, threshold: float) -> None:
        super().__init__(setting)
        self._threshold = threshold
        self._unusual = 0
        # On a pipe, only the first row shows whether the rows have names.
        self._awaits_columns = setting.source.is_live

    def handle(self, event: Observation, record: Record) -> None:
        x, _, w, t, _ = event
        if self._awaits_columns:
            self._awaits_columns = False
            if self.setting.output and (names := self.output_columns()):
                self.setting.output.expect(names)
        score = self.model.score_one(x)
        if self.setting.learning:
            self.model.learn_one(x, w, t)
        if score > self._threshold:
            self._unusual += 1
            self._write(score, record)

    def _write(self, score: float, record: Record) -> None:
        _, _, fields = record
        assert self.setting.output is not None
        assert not isinstance(fields, BadEvent)
        row = {
            name: cell.strip() if isinstance(cell, str) else cell
            for name, cell in zip(*fields, strict=True)
        }
        self.setting.output.write(row | {unused_name("score", row): score})

    def output_columns(self) -> list[str] | None:
        header = None if self._awaits_columns else self.setting.source.header
        return [*dict.fromkeys(header), unused_name("score", header)] if header else None

    def figures(self) -> list[Figure]:
        return [("unusual", self._unusual, ("unusual", f"{self._unusual:,}"))]
