"""Who leans towards what. Every worker derives the same cast from the size that the team started with."""

from dataclasses import dataclass, field

from agensh_core.demo.task import Piece

CROWD = 12
"""A team of this size has specialists."""
HASTY = "w2"
"""Makes its first claim without minding who holds what."""
REVIEWERS, INTEGRATOR, SCOUT, RESCUER = ("w5", "w9", "w12"), "w6", "w7", "w8"

CLASHES = "arabic"
"""It and the first tool add a line in the same place, so it must be begun before that one is approved."""
HANGS = "morse"
"""Its builder tries it by hand, and forgets that it reads standard input."""
APPROVED_TOO_SOON = "ordinal"
DROPPED = ("cow", "piglatin", "fib")
"""In a crowd, their first builders give up half-way."""


@dataclass
class Cast:
    me: str
    size: int
    gone: set[str] = field(default_factory=set)
    """Peers that turned out to have left. Nobody waits for them."""

    @property
    def crowd(self) -> bool:
        return self.size >= CROWD

    def reviewer(self, piece: Piece, author: str) -> str | None:
        if not self.crowd:
            return self._peer("w2", author) if piece.slip and self.size > 1 else None
        if author in (INTEGRATOR, RESCUER) or (piece.place % 3 != 1 and not piece.slip):
            return None
        return self._peer(REVIEWERS[int(author[1:]) % len(REVIEWERS)], author)

    def integrator(self, piece: Piece, author: str) -> str | None:
        """It lands only what is approved, so an author who has lost a peer does without it."""
        return self._peer(INTEGRATOR, author) if self.crowd and piece.place % 6 == 0 and not self.gone else None

    def rescuer(self, piece: Piece) -> str | None:
        return self._peer(RESCUER, self.me) if self.crowd and piece.name in DROPPED else None

    def cares_for(self, piece: Piece, *, begun: bool) -> bool:
        """Whether this worker would claim a free piece while there are peers to leave it to."""
        if not self.crowd:
            return True
        if begun:
            return self.me == RESCUER or not self.rescuer(piece)
        return self.me not in (*REVIEWERS, INTEGRATOR, SCOUT, RESCUER)

    def favourite(self, free: list[Piece]) -> Piece:
        """Each worker has a stride through the list, and then turns to its far half, so that few claims collide."""
        far = free[len(free) // 2 :]
        return next(filter(self.in_stride, free), far[int(self.me[1:]) % len(far)])

    def in_stride(self, piece: Piece) -> bool:
        return piece.place % self.size + 1 == int(self.me[1:])

    def _peer(self, name: str, other_than: str) -> str | None:
        return None if name == other_than or name in self.gone else name
