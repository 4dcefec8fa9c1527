"""The operator's door into the hub. It is a socket that only the user can open, and no sandbox mounts."""

from collections.abc import Sequence

from pydantic import TypeAdapter, ValidationError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute, Route

from agensh_core.errors import AgenshError, InputError
from agensh_core.journal.journal import Journal
from agensh_core.team.commands import Command
from agensh_core.team.control import decide

COMMAND = TypeAdapter[Command](Command)


async def carry_out(journal: Journal, command: Command) -> str:
    events, reply = decide(journal.state, journal.now, command)
    journal.record(*events)
    await journal.sync()
    return reply


def control_app(journal: Journal, more: Sequence[BaseRoute] = ()) -> Starlette:
    async def commands(request: Request) -> Response:
        try:
            command = COMMAND.validate_json(await request.body())
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"Bad command: {'.'.join(map(str, problem['loc']))}: {problem['msg']}.") from error
        return PlainTextResponse(await carry_out(journal, command))

    async def refuse(_: Request, error: Exception) -> Response:
        return PlainTextResponse(str(error), 400 if isinstance(error, InputError) else 503)

    routes = [Route("/commands", commands, methods=["POST"]), *more]
    return Starlette(routes=routes, exception_handlers={AgenshError: refuse})
