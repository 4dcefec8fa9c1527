"""Calls Mattermost's REST API, and turns every failure into a BridgeError that holds no secret."""

import asyncio
import re
import ssl
from collections.abc import AsyncGenerator
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from itertools import count
from typing import Any, TypeVar

import httpx
from pydantic import TypeAdapter, ValidationError

from agensh_core.bridges.base import BridgeError
from agensh_core.bridges.mattermost.replies import Post, PostList, Problem, User
from agensh_core.network import Target
from agensh_core.text import one_line

T = TypeVar("T")
PAGE = 200
"""The server silently gives no more than this."""
TIMEOUT = 20.0
RATE_LIMIT_WAITS = 10
_ADVICE = {
    "api.bot.create_disabled": "Turn on ServiceSettings.EnableBotAccountCreation.",
    "api.context.session_expired.app_error": "Check the token that `token_env` names.",
    "app.team.join_user_to_team.max_accounts.app_error": "Raise TeamSettings.MaxUsersPerTeam.",
    "app.user_access_token.disabled": "Turn on ServiceSettings.EnableUserAccessTokens.",
}


class StatusError(BridgeError):
    def __init__(self, message: str, status: int, code: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code


class RefusedError(StatusError):
    """Asking again in the same way will not help."""


class Api:
    def __init__(self, url: str, token: str | None = None) -> None:
        self.url, self.token = url.rstrip("/"), token
        try:
            address = httpx.URL(url)
            self.is_local = Target(address.host, None).is_loopback
            self.tls = httpx.create_ssl_context() if address.scheme == "https" else None
            self._client = httpx.AsyncClient(
                base_url=f"{self.url}/api/v4",
                timeout=TIMEOUT,
                # A session cookie would outrank the token, and one client speaks for many accounts.
                cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
                # Loading certificates blocks the hub, so plain HTTP gets a context that trusts nobody.
                verify=self.tls or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
                trust_env=not self.is_local,
            )
        except (httpx.InvalidURL, ImportError, OSError, ValueError) as error:
            advice = "Check its `url`, and the proxy and certificate variables in the environment."
            raise BridgeError(f"Cannot make a client for Mattermost ({type(error).__name__}). {advice}") from None

    async def aclose(self) -> None:
        await self._client.aclose()

    async def get(self, kind: type[T], path: str, **query: str | int) -> T:
        return _parse(kind, await self.request("GET", path, query=query))

    async def find(self, kind: type[T], path: str, **query: str | int) -> T | None:
        try:
            return await self.get(kind, path, **query)
        except RefusedError as error:
            if error.status != httpx.codes.NOT_FOUND:
                raise
        return None

    async def create(self, kind: type[T], path: str, body: object, token: str | None = None) -> T:
        return _parse(kind, await self.request("POST", path, body, token=token))

    async def me(self) -> User:
        return await self.get(User, "/users/me")

    async def history(self, channel: str) -> AsyncGenerator[list[Post], None]:
        """A channel's posts by the page, newest first. `since` and `before` would each skip some."""
        for page in count():
            posts = (await self.get(PostList, f"/channels/{channel}/posts", page=page, per_page=PAGE)).listed
            yield posts
            if len(posts) < PAGE:
                return

    async def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        query: dict[str, str | int] | None = None,
        token: str | None = None,
    ) -> httpx.Response:
        token = token or self.token
        if token is not None and not re.fullmatch(r"[!-~]+", token):
            raise BridgeError("The token for Mattermost is empty, or has characters that no token has.")
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        for _ in range(RATE_LIMIT_WAITS):
            try:
                response = await self._client.request(method, path, json=body, params=query, headers=headers)
            except httpx.HTTPError as error:
                raise BridgeError(f"Mattermost does not answer: {str(error) or type(error).__name__}") from None
            if response.status_code != httpx.codes.TOO_MANY_REQUESTS:
                break
            wait = response.headers.get("Retry-After", "")
            await asyncio.sleep(max(1, min(int(wait), 60)) if wait.isdecimal() else 1)
        if not response.is_success:
            raise _failure(response, token)
        return response


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _parse(kind: type[T], response: httpx.Response) -> T:
    key: type = kind
    adapter: TypeAdapter[T] = _adapter(key)
    try:
        return adapter.validate_json(response.content)
    except ValidationError:
        # The validation error quotes the reply, which may hold a new token.
        raise BridgeError(f"The reply to {response.url.path} is not Mattermost's. Check the address.") from None


def _failure(response: httpx.Response, token: str | None) -> StatusError:
    status = response.status_code
    try:
        problem = Problem.model_validate_json(response.content)
    except ValidationError:
        problem = Problem(id="", message=f"{response.reason_phrase}.")
    # Mattermost quotes a token that it does not know.
    said = one_line(problem.message.replace(token, "…") if token else problem.message, 150)
    message = f"Mattermost answered {status} to {response.url.path}: {said} {_ADVICE.get(problem.id, '')}".rstrip()
    for_good = (response.is_client_error and status not in {408, 429}) or status == httpx.codes.NOT_IMPLEMENTED
    return (RefusedError if for_good else StatusError)(message, status, problem.id)
