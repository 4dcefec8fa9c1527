"""Reads the usage that a harness reports for a turn. Under a login there is no gateway, and this is all we have."""

from agensh_core import events as ev
from agensh_core.harness.preset import Login
from agensh_core.harness.session import Usage


class ReportedUsage:
    def __init__(self, worker: str, login: Login | None) -> None:
        self._worker = worker
        self._login = login or Login()
        self._before = ev.Tokens()

    def since_last(self, usage: Usage | None) -> list[ev.ModelCalled]:
        """Nothing where the harness says nothing, so that unknown usage never shows as 0."""
        if usage is None or self._login.usage == "none":
            return []
        cached, written = usage.cached_read_tokens or 0, usage.cached_write_tokens or 0
        taken = usage.input_tokens + (0 if self._login.input_includes_cached else cached + written)
        tokens = ev.Tokens(input=taken, cached=cached, cache_write=written, output=usage.output_tokens)
        if self._login.usage == "cumulative":
            before, self._before = self._before, tokens
            if tokens.total >= before.total:
                tokens = ev.Tokens(**{part: max(0, amount - getattr(before, part)) for part, amount in tokens})
        call = ev.ModelCalled(actor=self._worker, worker=self._worker, tokens=tokens, cost=None, estimated=True)
        return [call] if tokens.total else []
