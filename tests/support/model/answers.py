"""What a script can make of a request, whatever the wire API."""

from dataclasses import dataclass, field
from secrets import token_hex

from tests.support.model.request import Json


@dataclass(frozen=True)
class Say:
    text: str


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Json | str
    """A string is the input of a free-form tool."""
    namespace: str | None = None
    id: str = field(default_factory=lambda: f"call_{token_hex(8)}")


@dataclass(frozen=True)
class Fail:
    status: int
    message: str
    retry_after: float | None = None


@dataclass(frozen=True)
class Hang:
    pass


Reply = Say | Call
Answer = Reply | Fail | Hang
