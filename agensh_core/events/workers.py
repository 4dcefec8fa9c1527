"""Events in the life of one worker."""

from typing import ClassVar, Literal

from agensh_core.events.base import Event, Topic, Value

TurnCause = Literal["start", "continue", "nudge", "news", "idle", "wake", "resume", "retry"]
Order = Literal["wake", "interrupt", "kill", "restart", "reset", "retire"]
"""`kill` ends the running command. `restart` keeps the context, and `reset` starts a fresh one."""


class Tokens(Value):
    """`input` includes `cached` and `cache_write`, whatever the provider's convention."""

    input: int = 0
    cached: int = 0
    cache_write: int = 0
    output: int = 0

    @property
    def total(self) -> int:
        return self.input + self.output

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(
            input=self.input + other.input,
            cached=self.cached + other.cached,
            cache_write=self.cache_write + other.cache_write,
            output=self.output + other.output,
        )


class Diagnosis(Value):
    rule: str
    state: Literal["stuck", "waiting", "failed"] | None
    """None for a warning that leaves the worker's state as it is."""
    reason: str
    since: float | None = None
    """When the trouble began, on the run's clock."""
    evidence: tuple[str, ...] = ()
    remedy: str
    cure: Order | None = None
    """The mildest order that is likely to help."""


class WorkerEvent(Event):
    topic: ClassVar[Topic] = "life"
    worker: str

    @property
    def subject(self) -> str:
        return self.worker


class WorkersAdded(Event):
    type: str = "workers_added"
    count: int


class WaveStarted(Event):
    type: str = "wave_started"
    workers: tuple[str, ...]


class WorkerStarted(WorkerEvent):
    type: str = "worker_started"
    life: int


class WorkerReady(WorkerEvent):
    type: str = "worker_ready"
    session: str
    fresh: bool
    node: str | None = None
    """Where this life runs, on a cluster."""


class ToolsConnected(WorkerEvent):
    type: str = "tools_connected"


class WorkerExited(WorkerEvent):
    type: str = "worker_exited"
    error: str | None = None
    """None when the hub ended this life on purpose."""
    out_of_memory: bool = False
    saved: bool = False
    """The hub holds all that was in its clone."""


class WorkerFailed(WorkerEvent):
    """The hub has given up on restarting this worker."""

    type: str = "worker_failed"
    reason: str


class WorkerPaused(WorkerEvent):
    type: str = "worker_paused"
    reason: str


class WorkerResumed(WorkerEvent):
    type: str = "worker_resumed"


class WorkerOrdered(WorkerEvent):
    type: str = "worker_ordered"
    order: Order
    reason: str = ""
    """The diagnosis, when the hub gave the order to heal the worker."""


class CommandKilled(WorkerEvent):
    type: str = "command_killed"
    processes: int


class WorkerDone(WorkerEvent):
    type: str = "worker_done"
    reason: str


class TurnStarted(WorkerEvent):
    type: str = "turn_started"
    cause: TurnCause


class TurnEnded(WorkerEvent):
    type: str = "turn_ended"
    cancelled: bool = False
    error: str | None = None
    wants_login: bool = False
    last_words: str = ""


class Committed(WorkerEvent):
    """A checkpoint found a new commit by this worker in its clone."""

    type: str = "committed"
    commit: str


class ToolCalled(WorkerEvent):
    """The harness began a tool call, or said more about the one with this id."""

    type: str = "tool_called"
    id: str
    title: str
    shell: bool = False


class ToolFinished(WorkerEvent):
    type: str = "tool_finished"
    id: str
    fingerprint: str = ""
    """Equal for two calls with the same input and output."""
    error: str | None = None


class ContextMeasured(WorkerEvent):
    type: str = "context_measured"
    used: int
    size: int


class ContextCompacted(WorkerEvent):
    type: str = "context_compacted"


class PermissionAsked(WorkerEvent):
    type: str = "permission_asked"
    title: str


class PermissionAnswered(WorkerEvent):
    type: str = "permission_answered"
    allowed: bool


class HostRefused(WorkerEvent):
    topic: ClassVar[Topic] = "refusal"
    type: str = "host_refused"
    host: str
    reason: str


class Diagnosed(WorkerEvent):
    type: str = "diagnosed"
    diagnosis: Diagnosis | None


class ModelCalled(WorkerEvent):
    """One request that reached the provider, or under a login, what the harness reported for a turn."""

    topic: ClassVar[Topic] = "spend"
    type: str = "model_called"
    model: str = ""
    status: int = 200
    """The provider's HTTP status, or 0 when none came."""
    fault: Literal["rate_limit", "refused", "quota", "stalled", "cut", "unreachable", "error"] | None = None
    error: str | None = None
    tokens: Tokens = Tokens()
    cost: float | None = 0.0
    estimated: bool = False
    """The provider gave no full figure, so `tokens` is partly a guess."""
    side: bool = False
    """A request for a title or a summary, which is not part of the conversation."""
    seconds: float = 0.0

    @property
    def answered(self) -> bool:
        """A model has taken the conversation in, and replied to its end."""
        return not (self.fault or self.side or self.estimated)
