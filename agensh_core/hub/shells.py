"""Splices the operator's terminal, on the control socket, to a shell that a runner offers at the door."""

import secrets
from collections.abc import Mapping
from contextlib import suppress

from pydantic import TypeAdapter
from starlette.routing import WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from agensh_core.errors import AgenshError
from agensh_core.hub.crew import Crew
from agensh_core.tasks import first

LONGEST_SHELL = 24 * 3600
_NOTHING = TypeAdapter[None](None)


class Shells:
    def __init__(self, crew: Crew, env: Mapping[str, str]) -> None:
        self._crew, self._env = crew, dict(env)
        self._waiting: dict[str, WebSocket] = {}

    @property
    def control_route(self) -> WebSocketRoute:
        return WebSocketRoute("/workers/{worker}/shell", self._from_operator)

    @property
    def door_route(self) -> WebSocketRoute:
        return WebSocketRoute("/shell/{ticket}", self._from_runner)

    async def _from_operator(self, socket: WebSocket) -> None:
        ticket = secrets.token_hex(16)
        await socket.accept()
        self._waiting[ticket] = socket
        with suppress(AgenshError):
            link = self._crew.life_of(socket.path_params["worker"]).link
            env = self._env | {"TERM": socket.query_params.get("term", "xterm")}
            await link.call("shell", _NOTHING, LONGEST_SHELL, ticket=ticket, env=env)
        self._waiting.pop(ticket, None)

    async def _from_runner(self, socket: WebSocket) -> None:
        if operator := self._waiting.pop(socket.path_params["ticket"], None):
            await socket.accept()
            await first(_copy(operator, socket), _copy(socket, operator))
        else:
            await socket.close()


async def _copy(source: WebSocket, target: WebSocket) -> None:
    with suppress(WebSocketDisconnect, RuntimeError):
        while (frame := await source.receive())["type"] == "websocket.receive":
            await target.send({**frame, "type": "websocket.send"})
