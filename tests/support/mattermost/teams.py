"""The stand-in's teams and channels, and who is in them."""

import re

from .posts import publish
from .routing import need, permit, route

RESERVED = "admin|api|boards|channel|claim|error|files|help|landing|login|mfa|oauth|playbooks|plug|post|signup"
NAME = "[a-z0-9][a-z0-9-]{0,62}[a-z0-9]"
DEFAULT_CHANNELS = {"town-square": "Town Square", "off-topic": "Off-Topic"}


@route("POST", "/teams", 201)
def create_team(call):
    name, title, kind = call.body["name"], call.body["display_name"], call.body["type"]
    need(re.fullmatch(f"(?!{RESERVED}){NAME}", name), 400, "model.team.is_valid.characters.app_error")
    need(0 < len(title) <= 64 and kind in {"O", "I"}, 400, "model.team.is_valid.name.app_error")
    need(not call.db.one("teams", name=name), 400, "store.sql_team.save_team.existing.app_error")
    team = call.db.add("teams", name=name, display_name=title, type=kind, description=call.body.get("description", ""))
    for channel, display_name in DEFAULT_CHANNELS.items():
        _save_channel(call, team["id"], channel, display_name, "O")
    _join_team(call, team, call.user)
    return team


@route("GET", "/teams/name/{name}")
def get_team(call, name):
    team = need(call.db.one("teams", name=name), 404, "app.team.get_by_name.missing.app_error")
    permit(call.is_admin or call.db.is_member(team["id"], call.me))
    return team


@route("POST", "/teams/{team_id}/members", 201)
def add_team_member(call, team_id):
    need(call.body.get("team_id") == team_id, 400, "api.context.invalid_body_param.app_error")
    team, user = call.row("teams", team_id), call.row("users", call.body["user_id"])
    permit(call.is_admin or call.db.is_member(team_id, call.me))
    if not call.db.is_member(team_id, user["id"]):
        _join_team(call, team, user)
    return {"team_id": team_id, "user_id": user["id"], "roles": "team_user", "delete_at": 0}


def _join_team(call, team, user):
    room = len(call.db.where("members", place=team["id"])) < call.db.settings["TEAMSETTINGS_MAXUSERSPERTEAM"]
    need(room, 400, "app.team.join_user_to_team.max_accounts.app_error")
    call.db.join(team["id"], user["id"])
    for name in DEFAULT_CHANNELS:
        announce = call.db.settings["SERVICESETTINGS_EXPERIMENTALENABLEDEFAULTCHANNELLEAVEJOINMESSAGES"]
        _join_channel(call, call.db.one("channels", team_id=team["id"], name=name), user, announce)


def _join_channel(call, channel, user, announce=True):
    call.db.join(channel["id"], user["id"])
    call.sockets.broadcast(channel, "user_added", {"user_id": user["id"], "team_id": channel["team_id"]})
    if announce:
        publish(call, channel, call.me, f"{user['username']} added to the channel.", kind="system_add_to_channel")


def _save_channel(call, team_id, name, display_name, kind):
    return call.db.add("channels", team_id=team_id, name=name, display_name=display_name, type=kind, last_post_at=0)


@route("POST", "/channels", 201)
def create_channel(call):
    team, name = call.row("teams", call.body["team_id"]), call.body["name"]
    permit(call.is_admin or call.db.is_member(team["id"], call.me))
    need(re.fullmatch(NAME, name) and call.body["type"] in {"O", "P"}, 400, "model.channel.is_valid.name.app_error")
    taken = call.db.one("channels", team_id=team["id"], name=name)
    need(not taken, 400, "store.sql_channel.save_channel.exists.app_error")
    channel = _save_channel(call, team["id"], name, call.body["display_name"], call.body["type"])
    _join_channel(call, channel, call.user)
    return channel


@route("POST", "/channels/direct", 201)
def create_direct_channel(call):
    need(len(call.body) == 2, 400, "api.context.invalid_body_param.app_error")
    permit(call.is_admin or call.me in call.body)
    return direct_channel(call, *(call.row("users", user_id)["id"] for user_id in call.body))


def direct_channel(call, *pair):
    name = "__".join(sorted(pair))
    if not (channel := call.db.one("channels", name=name)):
        channel = _save_channel(call, "", name, "", "D")
        for user_id in pair:
            call.db.join(channel["id"], user_id)
    return channel


@route("GET", "/channels/{channel_id}")
def get_channel(call, channel_id):
    channel = call.row("channels", channel_id)
    permit(call.is_admin or call.db.is_member(channel_id, call.me))
    return channel


@route("GET", "/teams/{team_id}/channels/name/{channel_name}")
def get_channel_by_name(call, team_id, name):
    channel = call.db.one("channels", team_id=team_id, name=name)
    permit(call.is_admin or call.db.is_member(team_id, call.me))
    return need(channel, 404, "app.channel.get_by_name.missing.app_error")


@route("GET", "/users/{user_id}/channels")
def list_channels(call, user_id):
    user = call.row("users", user_id)
    permit(call.is_admin or user["id"] == call.me)
    return [channel for channel in call.db["channels"].values() if call.db.is_member(channel["id"], user["id"])]


@route("POST", "/channels/{channel_id}/members", 201)
def add_channel_member(call, channel_id):
    channel, user = get_channel(call, channel_id), call.row("users", call.body["user_id"])
    need(channel["type"] != "D", 400, "api.channel.add_user_to_channel.type.app_error")
    need(call.db.is_member(channel["team_id"], user["id"]), 404, "app.team.get_member.missing.app_error")
    if not call.db.is_member(channel_id, user["id"]):
        _join_channel(call, channel, user)
    return {"channel_id": channel_id, "user_id": user["id"], "roles": "channel_user"}
