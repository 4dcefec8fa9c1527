"""Somebody who uses a Mattermost server through its API, be it the stand-in or a real one."""

import itertools
import secrets

import httpx

from agensh_core.bridges.mattermost.names import CHANNEL, Names


class Person:
    def __init__(self, url, token):
        self.url, self.token = url, token
        self.id = self.get("/users/me")["id"]

    def request(self, method, path, body=None, **query):
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        # Loading the certificates takes longer than the request.
        options = {"headers": headers, "trust_env": False, "timeout": 60, "verify": self.url.startswith("https")}
        return httpx.request(method, f"{self.url}/api/v4{path}", json=body, params=query, **options)

    def get(self, path, **query):
        return _json(self.request("GET", path, **query))

    def create(self, path, body):
        return _json(self.request("POST", path, body))

    def post(self, channel, message, **more):
        return self.create("/posts", {"channel_id": channel, "message": message, **more})

    def pages(self, path, rows=lambda reply: reply, **query):
        for page in itertools.count():
            yield from (found := rows(self.get(path, page=page, per_page=200, **query)))
            if len(found) < 200:
                return

    def read(self, channel):
        """What people and bots wrote in a channel, oldest first."""
        posts = self.pages(f"/channels/{channel}/posts", lambda reply: [reply["posts"][key] for key in reply["order"]])
        return [post for post in reversed({post["id"]: post for post in posts}.values()) if not post["type"]]

    def team(self, state):
        return self.get(f"/teams/name/{Names(state).team}")["id"]

    def channel(self, state, name=CHANNEL):
        """The id of one of a run's channels."""
        return self.get(f"/teams/{self.team(state)}/channels/name/{name}")["id"]

    def bot(self, state, worker):
        """The id of a worker's bot, or None while it has none."""
        reply = self.request("GET", f"/users/username/{Names(state).username(worker)}")
        return None if reply.status_code == 404 else _json(reply)["id"]

    def direct(self, state, worker):
        """The id of the channel of this person's DMs with a worker."""
        return self.create("/channels/direct", [self.id, self.bot(state, worker)])["id"]

    def invite(self, team=None):
        """Another person, who is no admin."""
        name, password = f"guest{secrets.token_hex(4)}", f"Aa1!{secrets.token_hex(8)}"
        user = self.create("/users", {"username": name, "email": f"{name}@example.invalid", "password": password})
        if team:
            self.create(f"/teams/{team}/members", {"team_id": team, "user_id": user["id"]})
        login = self.request("POST", "/users/login", {"login_id": name, "password": password})
        return Person(self.url, login.headers["Token"])


def _json(response):
    assert response.is_success, f"{response.request.method} {response.url.path}: {response.text}"
    return response.json()
