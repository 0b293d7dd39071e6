"""The ways in which Kafka loses events, in words, and which losses the user has accepted."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

from streamdens.io.brokers.kafka_cluster import UNKNOWN, Extent
from streamdens.io.errors import InputError, log

ACCEPT, RESET = "accept-loss", "auto.offset.reset"
_EARLIEST = ("earliest", "smallest", "beginning")
_LATEST = ("latest", "largest", "end")


class Gap(NamedTuple):
    """A partition whose log does not go on from the next offset."""

    number: int
    offset: int
    held: Extent
    cut: int | None = None
    """Where the log first differs from what was read, if the broker has said that it does."""

    @property
    def known_cut(self) -> int | None:
        return None if self.cut == UNKNOWN else self.cut


class Loss(NamedTuple):
    words: str
    place: object
    """Where the run was in what is lost. It fits no later loss, and moves with nothing else."""
    is_cut: bool = False


def describe_gaps(url: str, gaps: Sequence[Gap]) -> str:
    """Say what is gone from partitions that cannot go on from a known cut."""
    words = f"{url} no longer has offset {gaps[0].offset} of partition {gaps[0].number}"
    if len(gaps) > 1:
        words += f", nor the next offset of {len(gaps) - 1:,} more"
    if lost := sum(max(gap.held.start - gap.offset, 0) for gap in gaps):
        words += f": up to {lost:,} events were deleted before they were read, and are lost"
    if excess := sum(max(gap.offset - gap.held.stop, 0) for gap in gaps):
        words += f": its log ends {excess:,} offsets earlier, so it was cut or made again"
    elif any(gap.cut == UNKNOWN for gap in gaps):
        words += ": its log is not the one that was read, so it was restored or made again"
    return words


def describe_cuts(url: str, gaps: Sequence[Gap]) -> str:
    words = f"{url} was cut back to offset {gaps[0].cut} of partition {gaps[0].number}"
    if len(gaps) > 1:
        words += f", and in {len(gaps) - 1:,} more"
    read = sum(gap.offset - (gap.cut or 0) for gap in gaps)
    return (
        f"{words}, by a crash or an unclean leader election: up to {read:,} events that were "
        "read are gone from it, and any unread ones that followed them are lost"
    )


class Policy:
    """What the user's settings say to do about a loss. It takes them out of the client's."""

    def __init__(self, settings: dict[str, str]) -> None:
        reset = settings.pop(RESET, "error").lower()
        if reset not in ("error", *_EARLIEST, *_LATEST):
            raise InputError(f"{RESET} must be error, earliest or latest")
        self.skips_to_end = reset in _LATEST
        self._accepts_all = reset != "error"
        self._accepted = settings.pop(ACCEPT, "").split(",")
        self._codes: list[str] = []

    def settle(self, losses: Sequence[Loss]) -> None:
        """Stop for a loss that the user has not accepted."""
        words = "; ".join(loss.words for loss in losses)
        start = "the end" if self.skips_to_end else "the oldest event that is left"
        whence = " and ".join(dict.fromkeys("the cut" if x.is_cut else start for x in losses))
        if not self._accepts_all:
            # This run may save nothing, so the next needs the codes that this one has used too.
            self._codes.append(f"{zlib.crc32(repr([x.place for x in losses]).encode()):08x}")
            if self._codes[-1] not in self._accepted:
                raise InputError(
                    f"{words}. To accept this loss and no other, and go on from {whence}, "
                    f"add the client setting {ACCEPT}={','.join(self._codes)}"
                )
        log.warning(f"{words}. Going on from {whence}")
