"""The control routes that look inside a live worker."""

from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Route

from agensh_core.hub.crew import Crew
from agensh_core.runtimes.base import Runtime


def inspection_routes(crew: Crew, runtime: Runtime) -> list[BaseRoute]:
    async def processes(request: Request) -> Response:
        found = await crew.life_of(request.path_params["worker"]).link.processes()
        return JSONResponse([process.model_dump() for process in found])

    async def diff(request: Request) -> Response:
        return PlainTextResponse(await crew.life_of(request.path_params["worker"]).clone.uncommitted())

    async def gauges(_: Request) -> Response:
        return JSONResponse([gauge.model_dump() for gauge in await runtime.gauges()])

    return [
        Route("/gauges", gauges),
        Route("/workers/{worker}/processes", processes),
        Route("/workers/{worker}/diff", diff),
    ]
