"""Signs that the events do not fit the model, which would otherwise pass in silence."""

from collections.abc import Callable
from time import gmtime, strftime

from streamdens.cli.errors import UserError, excerpt
from streamdens.cli.job import Job, Setting
from streamdens.cli.reading.cells import name_key
from streamdens.cli.reading.parser import Observation
from streamdens.cli.sources.base import Record
from streamdens.cli.terminal import say

# An event this many half-lives older than the newest counts for a millionth of it.
STALE = 20


def check_columns(setting: Setting) -> None:
    """Hold the columns against the features of a saved model."""
    features = {name_key(name): name for name in setting.state.model._features.names}
    target, header = setting.columns.target, setting.source.header
    if setting.learning and target in features.values():
        raise UserError(f"the saved model has {target!r} as a feature, so it cannot be --target")
    if header and setting.columns.only is None:
        present = set(map(name_key, header))
        if absent := [name for key, name in features.items() if key not in present]:
            say(f"the model's features {excerpt(absent)} are not among the columns")


def watching_times(job: Job) -> Callable[[Observation, Record], None]:
    """Give the job's `handle`, made to say once if an event is too old to count.

    After one event with a wrong date in the future, all are.
    """
    clock, time_feature = job.model._summary.clock, job.model._features.time_feature
    if not (clock.timed and job.setting.learning):
        return job.handle
    has_spoken = False

    def handle(event: Observation, record: Record) -> None:
        nonlocal has_spoken
        job.handle(event, record)
        x, _, _, t, _ = event
        time = x.get(time_feature) if t is None else t
        is_dated = isinstance(time, float) and clock.events
        if is_dated and not has_spoken and clock.newest - time > STALE * clock.half_life:
            has_spoken = True
            newest = strftime("%Y-%m-%d %H:%M UTC", gmtime(clock.newest))
            say(
                f"{job.setting.source.place(record[0])}: the model has learnt an event of "
                f"{newest}, so this much older one counts for almost nothing"
            )

    return handle
