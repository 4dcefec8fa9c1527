"""What a handler of the stand-in is given, and how it refuses."""

import re
from dataclasses import dataclass, field

from .store import Store, new_id

ROUTES = []


class AppError(Exception):
    def __init__(self, status, code, message=""):
        self.status = status
        self.body = {
            "id": code,
            "message": f"{message or code} (stand-in)",
            "detailed_error": "",
            "request_id": new_id(),
            "status_code": status,
        }


def need(condition, status, code):
    if not condition:
        raise AppError(status, code)
    return condition


def permit(condition):
    need(condition, 403, "api.context.permissions.app_error")


def route(method, template, status=200, *, anonymous=False):
    """`template` is spelt as in the OpenAPI file."""
    pattern = re.sub(r"\{\w+_id\}", "([a-z0-9]{26}|me)", template)
    pattern = re.compile(re.sub(r"\{\w*name\}", "([^/]+)", pattern))

    def register(handler):
        ROUTES.append(Route(method, template, pattern, status, anonymous, handler))
        return handler

    return register


@dataclass(frozen=True)
class Route:
    method: str
    template: str
    pattern: re.Pattern
    status: int
    anonymous: bool
    handler: object


@dataclass
class Call:
    db: Store
    sockets: object
    pending: dict
    """The posts of the last 30 seconds by their `pending_post_id`. A restart forgets them."""
    token: str
    query: dict
    body: object
    headers: dict = field(default_factory=dict)
    """Of the reply."""

    @property
    def user(self):
        grant = self.db["tokens"].get(self.token)
        if not grant or not grant["is_active"]:
            return None
        user = self.db["users"][grant["user_id"]]
        allowed = grant["session"] or user.get("is_bot") or self.db.settings["SERVICESETTINGS_ENABLEUSERACCESSTOKENS"]
        return user if allowed and not user["delete_at"] else None

    @property
    def me(self):
        return self.user["id"]

    @property
    def is_admin(self):
        return bool(self.user) and "system_admin" in self.user["roles"]

    def row(self, table, key):
        return need(self.db[table].get(self.me if key == "me" else key), 404, f"app.{table[:-1]}.get.app_error")

    def page(self, rows):
        size = min(int(self.query.get("per_page", 60)), 200)
        return rows[int(self.query.get("page", 0)) * size :][:size]
