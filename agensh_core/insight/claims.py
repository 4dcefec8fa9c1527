"""Watches claims for overlaps that get settled, and for dropped work that a peer takes up."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from agensh_core import events as ev
from agensh_core.insight.observations import Deed, Moment, Observation, citations, keep
from agensh_core.team.paths import overlap

DROPPED_KEPT = 256


@dataclass(slots=True)
class _Claim:
    id: int
    worker: str
    seq: int
    text: str
    paths: tuple[str, ...]
    rivals: dict[int, int | None] = field(default_factory=dict)
    """The live claims that overlap it, each with the first DM between the two owners since then."""
    pushed: int | None = None
    """Its owner's latest push since it was made, unless a PR of the owner has landed after that."""
    pr: int | None = None


class ClaimWatch:
    def __init__(self) -> None:
        self._live: dict[int, _Claim] = {}
        self._dropped: dict[int, tuple[_Claim, ev.ClaimEnded]] = {}
        self._authors: dict[int, str] = {}

    def see(self, event: ev.Event) -> Iterator[Observation]:
        match event:
            case ev.EntryWritten(kind="CLAIM"):
                self._begin(event)
                yield from self._take_up(event)
            case ev.MessageSent(to=str(reader)):
                self._note_talk(event, reader)
            case ev.BranchPushed(commit=str()):
                for claim in self._held_by(event.branch.partition("/")[0]):
                    claim.pushed = event.seq
            case ev.PrOpened():
                self._authors[event.number] = event.actor
                for number in self._live.keys() & event.claims:
                    self._live[number].pr = event.number
                yield from self._take_up(event)
            case ev.PrMerged():
                self._note_landing(event)
            case ev.PrClosed():
                self._authors.pop(event.number, None)
            case ev.ClaimEnded():
                yield from self._end(event)

    def _held_by(self, worker: str) -> list[_Claim]:
        return [claim for claim in self._live.values() if claim.worker == worker]

    def _begin(self, entry: ev.EntryWritten) -> None:
        rivals = dict.fromkeys(entry.overlaps)
        self._live[entry.id] = _Claim(entry.id, entry.actor, entry.seq, entry.text, entry.paths, rivals)
        for earlier in entry.overlaps:
            self._live[earlier].rivals[entry.id] = None

    def _note_talk(self, message: ev.MessageSent, reader: str) -> None:
        for claim in self._held_by(message.actor):
            for rival, talk in claim.rivals.items():
                if talk is None and self._live[rival].worker == reader:
                    claim.rivals[rival] = self._live[rival].rivals[claim.id] = message.seq

    def _note_landing(self, merge: ev.PrMerged) -> None:
        for claim in self._held_by(self._authors.pop(merge.number, "")):
            claim.pushed = None
        self._dropped = {key: pair for key, pair in self._dropped.items() if pair[0].pr != merge.number}

    def _end(self, end: ev.ClaimEnded) -> Iterator[Moment]:
        claim = self._live.pop(end.id)
        for rival in claim.rivals:
            del self._live[rival].rivals[claim.id]
        talks = [(self._live[rival], talk) for rival, talk in claim.rivals.items() if talk]
        if talks and end.cause == "released" and end.actor == claim.worker:
            kept, talk = talks[0]
            text = f"{claim.worker} left an overlap to {kept.worker}, after a DM"
            yield Moment.at(end, "settled", text, claim.text, (claim.worker, kept.worker), kept.seq, claim.seq, talk)
        elif end.cause == "abandoned" or (end.cause == "released" and claim.pushed):
            keep(self._dropped, claim.id, (claim, end), DROPPED_KEPT)

    def _take_up(self, event: ev.EntryWritten | ev.PrOpened) -> Iterator[Observation]:
        cited = citations(event)
        for claim, end in list(self._dropped.values()):
            if claim.id in cited or _continues(event, claim):
                del self._dropped[claim.id]
                if event.actor != claim.worker:
                    text = f"{event.actor} took over [{claim.id}], left unfinished by {claim.worker}"
                    earlier = filter(None, (claim.seq, claim.pushed, end.seq))
                    yield Moment.at(event, "rescued", text, claim.text, (event.actor, claim.worker), *earlier)
                    yield Deed("rescuer", event.actor, claim.id, event.clock, (end.seq, event.seq))


def _continues(event: ev.EntryWritten | ev.PrOpened, dropped: _Claim) -> bool:
    if isinstance(event, ev.PrOpened):
        return event.replaces is not None and event.replaces == dropped.pr
    return any(overlap(theirs, ours) for theirs in dropped.paths for ours in event.paths)
