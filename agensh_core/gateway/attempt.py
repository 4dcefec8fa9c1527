"""Sends a request to the provider once, and reads the reply to its end."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass

import aiohttp
from starlette.responses import Response

from agensh_core.events.workers import ModelCalled
from agensh_core.gateway import headers
from agensh_core.gateway.accounts import Pacer
from agensh_core.gateway.batching import Batching
from agensh_core.gateway.call import Call
from agensh_core.gateway.errors import RefusedError
from agensh_core.gateway.faults import Complaint, Fault
from agensh_core.gateway.meter import Meter
from agensh_core.gateway.outlet import Outlet
from agensh_core.gateway.pacing import retry_after
from agensh_core.gateway.prices import cost_of
from agensh_core.gateway.sse import Framer
from agensh_core.gateway.upstream import Upstream
from agensh_core.text import one_line, span

MOST_REPLY_BYTES = 256 * 1024**2
_LINGER = 1.0
"""How long a provider may take to close a stream after its last event."""
_LONGEST_RATE_LIMIT = 3600
"""To be told to wait for longer is to have used up a quota."""
_NO_CONNECTION = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)


@dataclass(frozen=True)
class Way:
    """The way to one provider, shared by all the workers that use it."""

    upstream: Upstream
    session: aiohttp.ClientSession
    proxy: str | None
    pacer: Pacer
    batching: Batching
    stall_timeout: float


class Attempt:
    """It streams all but the reply's end, which `deliver` hands over once the attempt has been counted."""

    def __init__(self, way: Way, call: Call, outlet: Outlet) -> None:
        self.sent_at = self.heard_at = time.monotonic()
        self.status = 0
        self.fault: Fault | None = None
        self._way, self._call, self._outlet = way, call, outlet
        self._meter = Meter(call.api)
        self._error: str | None = None
        self._failure: RefusedError | None = None
        self._headers: Mapping[str, str] = {}
        self._retry_after: float | None = None
        self._end = bytearray()
        # A local server's key is often a plain word, which must survive in the model's own text.
        self._secrets_in_errors = way.upstream.spellings(shortest=6)
        self._secrets_in_answers = way.upstream.spellings(shortest=20)

    async def run(self) -> None:
        host, patience = self._way.upstream.host, self._way.stall_timeout
        try:
            async with asyncio.timeout(patience) as silence:
                await self._exchange(silence)
        except _NO_CONNECTION as error:
            self._break("unreachable", f"Cannot reach {host}: {_cause(error)}.")
        except aiohttp.ClientHttpProxyError as error:
            self._break("unreachable", f"Cannot reach {host}: the proxy answered {error.status}.")
        except ValueError:
            self._break("unreachable", f"Cannot reach {host}: its address or the proxy's is not valid.")
        except TimeoutError:
            self._break("stalled", f"{host} sent nothing for {span(patience)}.")
        except (aiohttp.ClientError, OSError):
            self._break("cut", f"{host} broke off its reply.")
        if complaint := self._meter.complaint:
            self._heed(complaint)

    def record(self, worker: str) -> ModelCalled:
        never_served = self.status == 0 and self.fault in ("unreachable", "cut")
        billed = self.status < 300 and not never_served and self._call.purpose != "lookup"
        usage = self._meter.usage(self._call.body if billed else None)
        model = self._call.model or self._way.upstream.model or ""
        return ModelCalled(
            actor=worker,
            worker=worker,
            model=model,
            status=self.status,
            fault=self.fault,
            error=self._error,
            tokens=usage.tokens,
            cost=cost_of(usage, model, self._way.upstream),
            estimated=usage.estimated,
            side=self._call.purpose != "turn",
            seconds=round(time.monotonic() - self.sent_at, 3),
        )

    def deliver(self) -> None:
        end = _redact(bytes(self._end), self._secrets_in_errors if self.fault else self._secrets_in_answers)
        if self._failure:
            self._outlet.fail(self._failure)
        elif self._outlet.response.done():
            self._outlet.write(end)
            self._outlet.close()
        else:
            self._outlet.answer(Response(end, self.status, self._headers))

    async def _exchange(self, silence: asyncio.Timeout) -> None:
        call, upstream = self._call, self._way.upstream
        async with self._way.session.post(
            upstream.url(call.path, call.query),
            data=_chunks_of(call.body),
            headers={**call.headers, **upstream.credentials(), "content-length": str(len(call.body))},
            proxy=self._way.proxy,
            allow_redirects=False,
        ) as reply:
            self.status = reply.status
            self._retry_after = retry_after(reply.headers, time.time())
            self._headers = {
                name: _redact(value, self._secrets_in_errors).decode("latin-1")
                for name, value in headers.downward(reply.raw_headers).items()
            }
            self._heard(silence)
            if 300 <= reply.status < 400:
                self._break("error", f"{upstream.host} redirects. Put the final address in base_url.")
                return
            if reply.ok:
                self._way.pacer.accepted(upstream, self.sent_at)
            kind = reply.content_type
            if reply.ok and (kind == "text/event-stream" or (call.streamed and "json" not in kind)):
                with self._way.batching.stream():
                    await self._relay_stream(reply, silence)
            else:
                await self._read_body(reply, silence)

    async def _read_body(self, reply: aiohttp.ClientResponse, silence: asyncio.Timeout) -> None:
        while chunk := await self._read(reply, silence):
            self._end += chunk
        self._meter.read_body(bytes(self._end))
        if not reply.ok:
            self._meter.complaint = Complaint.in_body(bytes(self._end))

    async def _relay_stream(self, reply: aiohttp.ClientResponse, silence: asyncio.Timeout) -> None:
        self._outlet.begin_stream(self.status, self._headers)
        framer, meter = Framer(), self._meter
        while chunk := await self._read(reply, silence):
            events = framer.feed(chunk)
            was_open = not meter.ended
            meter.read_events(events)
            if not meter.ended:
                self._outlet.write(_redact(events, self._secrets_in_answers))
                await self._way.batching.rest(reply)
                continue
            self._end += events
            if was_open:
                silence.reschedule(asyncio.get_running_loop().time() + _LINGER)
        meter.read_events(framer.rest)
        self._end += framer.rest
        if not meter.finished:
            self._break("cut", f"{self._way.upstream.host} ended its stream before the reply was whole.")

    async def _read(self, reply: aiohttp.ClientResponse, silence: asyncio.Timeout) -> bytes:
        chunk = await reply.content.readany()
        if reply.content.total_bytes > MOST_REPLY_BYTES:
            raise aiohttp.ClientPayloadError("The reply is too large.")
        self._heard(silence)
        return chunk

    def _heard(self, silence: asyncio.Timeout) -> None:
        self.heard_at = time.monotonic()
        if not self._meter.ended:
            silence.reschedule(asyncio.get_running_loop().time() + self._way.stall_timeout)

    def _break(self, fault: Fault, message: str) -> None:
        """What happens to the connection after the last event is of no account."""
        if not self._meter.ended:
            self.fault, self._error = fault, message
            self._failure = RefusedError(message, 504 if fault == "stalled" else 502)

    def _heed(self, complaint: Complaint) -> None:
        self.fault = complaint.fault(self.status)
        if self.fault == "refused" and self.status == 403 and self._call.purpose in ("aside", "lookup"):
            # A key may lack the small model that a harness picks for titles, and still be good.
            self.fault = "error"
        if self.fault == "rate_limit" and (self._retry_after or 0) > _LONGEST_RATE_LIMIT:
            self.fault = "quota"
        if self.fault == "rate_limit":
            self._way.pacer.limited(self._way.upstream, self.sent_at, self._retry_after)
        message = _redact(one_line(complaint.message[:4000]).encode(), self._secrets_in_errors).decode()
        self._error = one_line(message, 500) or f"The provider gave no reason (status {self.status})."


def _redact(data: bytes, secrets: tuple[bytes, ...]) -> bytes:
    for secret in secrets:
        data = data.replace(secret, b"[redacted]")
    return data


def _cause(error: Exception) -> str:
    """Not aiohttp's own words, which can quote an address with its secrets."""
    if isinstance(error, aiohttp.ClientConnectorError):
        cause = error.certificate_error if isinstance(error, aiohttp.ClientConnectorCertificateError) else None
        return one_line(str(cause or error.os_error), 200).rstrip(".")
    return "the connection timed out"


async def _chunks_of(body: bytes) -> AsyncIterator[bytes]:
    """Written in one piece, a large body would hold up the event loop."""
    for start in range(0, len(body), 1024**2):
        yield body[start : start + 1024**2]
