"""Events on branches and pull requests."""

from typing import ClassVar, Literal

from agensh_core.events.base import Event, Topic

Verdict = Literal["approve", "request_changes", "comment"]


class BranchPushed(Event):
    type: str = "branch_pushed"
    branch: str
    commit: str | None
    """None when the branch was deleted."""


class MainChecked(Event):
    """The check ran on the commit that main starts from."""

    type: str = "main_checked"
    passed: bool
    log: str = ""


class SnapshotTaken(Event):
    """The baseline opens no PRs, so main follows its worker's files."""

    topic: ClassVar[Topic] = "snapshot"
    type: str = "snapshot_taken"
    commit: str


class Scored(Event):
    """The fold passes over it, so that no prompt or tool can show a score to a worker."""

    topic: ClassVar[Topic] = "score"
    type: str = "scored"
    commit: str
    command: str
    value: float | None
    """None for a gap."""
    note: str = ""
    """The reason for a gap, or what to know about a value."""


class PrEvent(Event):
    topic: ClassVar[Topic] = "pr"
    number: int

    @property
    def subject(self) -> int:
        return self.number


class PrOpened(PrEvent):
    type: str = "pr_opened"
    branch: str
    head: str
    title: str
    body: str = ""
    claims: tuple[int, ...] = ()
    replaces: int | None = None
    added: int = 0
    removed: int = 0


class PrUpdated(PrEvent):
    type: str = "pr_updated"
    head: str
    added: int = 0
    removed: int = 0


class PrReviewed(PrEvent):
    type: str = "pr_reviewed"
    verdict: Verdict
    body: str = ""
    origin: str | None = None
    """The review's id in the service that a bridge took it from."""


class PrHeld(PrEvent):
    """A worker asked to merge a PR that only the operator may merge."""

    type: str = "pr_held"
    reason: str


class PrQueued(PrEvent):
    type: str = "pr_queued"
    head: str


class PrChecking(PrEvent):
    type: str = "pr_checking"


class PrConflicted(PrEvent):
    type: str = "pr_conflicted"
    files: tuple[str, ...]


class PrFailed(PrEvent):
    type: str = "pr_failed"
    log: str


class PrMerged(PrEvent):
    """The actor is whoever asked for the merge."""

    type: str = "pr_merged"
    head: str
    commit: str
    files: tuple[str, ...] = ()
    passed: bool | None = None
    """The check's verdict on the batch that held this PR, or None when the run has no check."""


class PrClosed(PrEvent):
    type: str = "pr_closed"
    reason: str = ""
