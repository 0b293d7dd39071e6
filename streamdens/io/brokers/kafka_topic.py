"""One Kafka topic: where each partition goes on, and whether it still holds the next events."""

from collections.abc import Sequence

from streamdens.io.brokers.address import Outage
from streamdens.io.brokers.kafka_cluster import UNKNOWN, Description, Extent, Extents
from streamdens.io.brokers.kafka_losses import Gap, Loss, describe_cuts, describe_gaps
from streamdens.io.brokers.kafka_partition import Partition
from streamdens.io.errors import log
from streamdens.io.positions import Anchor, TopicPosition


class Topic:
    def __init__(
        self, name: str, url: str, choice: Sequence[range] | None, skips_to_end: bool
    ) -> None:
        self.name = name
        self.key = f"kafka:{name}"
        self.offsets: dict[int, int] = {}
        self.anchors: dict[int, Anchor] = {}
        self.topic_id: str | None = None
        self.partitions: dict[int, Partition] = {}
        self.refusals: dict[int, int | None] = {}
        """The partitions whose position the broker has refused, each with its cut, if any."""
        self._url = url
        self._choice = choice
        self._skips_to_end = self._starts_at_end = skips_to_end
        self._first_count: int | None = None
        self._announced_count = 0
        self._absence = Outage(url)
        self._outages: dict[int, Outage] = {}

    @property
    def position(self) -> TopicPosition:
        anchors = {n: anchor for n, anchor in self.anchors.items() if anchor[1] != UNKNOWN}
        return TopicPosition(dict(self.offsets), self.topic_id, anchors, self._first_count)

    def resume(self, position: TopicPosition) -> None:
        self.offsets, self.anchors = dict(position.offsets), dict(position.anchors)
        self.topic_id, self._first_count = position.topic_id, position.first_count
        if self._first_count is None:
            # Such a position does not say which partitions are new, so none may be skipped.
            self._starts_at_end = False
            if self.topic_id and self.offsets:
                self._first_count = max(self.offsets) + 1

    def name_of(self, number: int) -> str:
        return f"partition {number} of {self._url}"

    def _outage_of(self, number: int) -> Outage:
        return self._outages.setdefault(number, Outage(self.name_of(number)))

    @property
    def is_amiss(self) -> bool:
        return self._absence.is_on or len(self.partitions) < len(self._outages)

    def note_absence(self, reason: str) -> None:
        self._absence.begin(reason)
        if self._first_count is None:
            self._starts_at_end = False  # All that it will hold comes after the run's start.
        for partition in self.partitions.values():
            partition.has_more = False

    def chosen_leaders(self, found: Description) -> dict[int, int]:
        """Give the leaders of the partitions that this run reads."""
        if self._choice is None:
            return found.leaders
        leaders = {n: at for n, at in found.leaders.items() if any(n in r for r in self._choice)}
        if self._announced_count < len(found.leaders):
            self._announced_count = len(found.leaders)
            log.warning(
                f"{self._url} has partitions 0 to {len(found.leaders) - 1}; this run reads "
                f"{', '.join(map(str, sorted(leaders))) or 'none of them'}"
            )
        return leaders

    def is_replaced_by(self, found_id: str | None) -> bool:
        return bool(self.topic_id and found_id and found_id != self.topic_id)

    def losses(self, found: Description, extents: Extents) -> list[Loss]:
        if self.is_replaced_by(found.topic_id):
            number = min(self.offsets, default=0)
            words = (
                f"{self._url} no longer has offset {self.offsets.get(number, 0)} of partition "
                f"{number}: the topic was deleted and made again, or this is another cluster. "
                "Any events that were still unread in the old topic are lost"
            )
            return [Loss(words, (self.name, self.topic_id))]
        gaps, losses = self._gaps(extents).values(), []
        for is_cut, describe in (False, describe_gaps), (True, describe_cuts):
            if some := [gap for gap in gaps if (gap.known_cut is not None) == is_cut]:
                # A log can be cut twice below one offset, but not twice in one leader epoch.
                places = [(x.number, self.anchors[x.number] if is_cut else x.offset) for x in some]
                place = self.name, self.topic_id, places
                losses.append(Loss(describe(self._url, some), place, is_cut))
        return losses

    def _is_added(self, number: int) -> bool:
        """Tell whether a partition began, at offset 0, after the topic was first read."""
        return self._first_count is not None and number >= self._first_count

    def _gaps(self, extents: Extents) -> dict[int, Gap]:
        gaps = {}
        for number, held in sorted(extents.items()):
            # A partition that is being fetched may have events on their way that the broker has
            # since deleted. If it has a gap, the consumer says so.
            if number in self.partitions or isinstance(held, str):
                continue
            offset = self.offsets.get(number, 0 if self._is_added(number) else held.start)
            cut = self.refusals.get(number)
            if cut is not None and held.epoch <= self.anchors[number][1]:
                cut = UNKNOWN  # Only a later leader cuts a log, so this is another log.
            # A log that is too short may have been cut earlier still. The consumer finds where.
            is_short = offset > held.stop and (
                number in self.refusals or self._anchor_in(number, held) is None
            )
            if offset < held.start or is_short or cut is not None:
                gaps[number] = Gap(number, offset, held, cut)
        return gaps

    def _anchor_in(self, number: int, held: Extent) -> Anchor | None:
        offset, epoch = self.anchors.get(number, (0, UNKNOWN))
        return (offset, epoch) if epoch != UNKNOWN and offset >= held.start else None

    def adopt(self, found: Description, extents: Extents) -> None:
        """Take on the partitions that are new, and move any that has a gap past it."""
        self._absence.end()
        if self.is_replaced_by(found.topic_id):
            for known in self.offsets, self.anchors, self.refusals, self._outages:
                known.clear()
            self._first_count, self._starts_at_end = None, self._skips_to_end
        self.topic_id = found.topic_id or self.topic_id
        self._first_count = self._first_count or len(found.leaders)
        gaps = self._gaps(extents)
        for number, held in extents.items():
            if isinstance(held, str):
                self._outage_of(number).begin(held)
                if number in self.partitions:
                    self.partitions[number].has_more = False
                continue
            if number not in self.partitions:
                self._begin(number, held, gaps.get(number))
            self.partitions[number].note_end(held.stop)

    def _begin(self, number: int, held: Extent, gap: Gap | None) -> None:
        if gap and gap.known_cut is not None:
            self.offsets[number] = max(gap.known_cut, held.start)
        elif gap:
            self.offsets[number] = held.stop if self._skips_to_end else held.start
        elif number not in self.offsets:
            is_at_end = self._starts_at_end and not self._is_added(number)
            self.offsets[number] = held.stop if is_at_end else held.start
        if gap or not self._anchor_in(number, held):
            self.anchors[number] = self.offsets[number], held.epoch
        self.refusals.pop(number, None)
        partition = Partition(self.name, number, self.anchors[number], self._outage_of(number))
        partition.note_progress()
        self.partitions[number] = partition
