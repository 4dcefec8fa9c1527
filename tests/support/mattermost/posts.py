"""The stand-in's posts, with the real server's traps in reading them."""

import json
import random
import time

from .routing import need, permit, route

LONGEST = 16_383
PENDING_LIFE = 30


@route("POST", "/posts", 201)
def create_post(call):
    body = call.body
    permit(call.is_admin or call.db.is_member(body["channel_id"], call.me))
    channel = call.row("channels", body["channel_id"])
    need(not body.get("type", "").startswith("system_"), 400, "api.context.invalid_param.app_error")
    pending = body.get("pending_post_id", "")
    earlier, expiry = call.pending.get(pending, (None, 0))
    if pending and time.monotonic() < expiry:
        return earlier
    if root_id := body.get("root_id", ""):
        is_root = call.db.one("posts", id=root_id, channel_id=channel["id"], root_id="", delete_at=0)
        need(is_root, 400, "api.post.create_post.root_id.app_error")
    need(len(body["message"]) <= LONGEST, 400, "model.post.is_valid.message_length.app_error")
    need("\0" not in body["message"], 500, "app.post.save.app_error")
    props = body.get("props", {}) | ({"from_bot": "true"} if call.user.get("is_bot") else {})
    post = publish(call, channel, call.me, body["message"], body.get("type", ""), root_id, props)
    call.pending[pending] = post, time.monotonic() + PENDING_LIFE
    return post | {"pending_post_id": pending}


def publish(call, channel, user_id, message, kind="", root_id="", props=None):
    fields = {"channel_id": channel["id"], "user_id": user_id, "root_id": root_id, "message": message, "type": kind}
    blanks = {"edit_at": 0, "original_id": "", "hashtags": "", "pending_post_id": "", "is_pinned": False}
    post = call.db.add("posts", props=props or {}, **fields, **blanks)
    call.db.change("channels", channel["id"], last_post_at=post["create_at"])
    if root_id:
        call.db.change("posts", root_id, update_at=post["create_at"])
    about = {"channel_type": channel["type"], "channel_name": channel["name"], "team_id": channel["team_id"]}
    call.sockets.broadcast(channel, "posted", {"post": json.dumps(post), **about})
    return post


def _readable(call, channel_id):
    channel = call.row("channels", channel_id)
    is_public = channel["type"] == "O" and call.db.is_member(channel["team_id"], call.me)
    permit(call.is_admin or is_public or call.db.is_member(channel_id, call.me))
    return channel


@route("GET", "/posts/{post_id}")
def get_post(call, post_id):
    post = call.row("posts", post_id)
    need(not post["delete_at"], 404, "app.post.get.app_error")
    _readable(call, post["channel_id"])
    return post


@route("DELETE", "/posts/{post_id}")
def delete_post(call, post_id):
    permit(get_post(call, post_id)["user_id"] == call.me or call.is_admin)
    call.db.change("posts", post_id, delete_at=call.db.now(), update_at=call.db.now())
    return {"status": "OK"}


@route("PUT", "/posts/{post_id}/patch")
def edit_post(call, post_id):
    old, now = get_post(call, post_id), call.db.now()
    permit(old["user_id"] == call.me or call.is_admin)
    copy = {name: value for name, value in old.items() if name != "id"}
    call.db.add("posts", **copy | {"original_id": post_id, "delete_at": now, "update_at": now})
    post = call.db.change("posts", post_id, message=call.body["message"], edit_at=now, update_at=now)
    call.sockets.broadcast(call.row("channels", post["channel_id"]), "post_edited", {"post": json.dumps(post)})
    return post


@route("GET", "/posts/{post_id}/thread")
def get_thread(call, post_id):
    root_id = get_post(call, post_id)["root_id"] or post_id
    return _listing(call, [call.row("posts", root_id), *call.db.where("posts", root_id=root_id, delete_at=0)])


@route("GET", "/channels/{channel_id}/posts")
def list_posts(call, channel_id):
    posts = call.db.where("posts", channel_id=_readable(call, channel_id)["id"])[::-1]
    if since := int(call.query.get("since", 0)):
        changed = [post for post in posts if post["update_at"] > since]
        kept = random.sample(changed, min(len(changed), 1_000))
        return _listing(call, sorted(kept, key=lambda post: -post["create_at"]))
    posts = [post for post in posts if not post["delete_at"]]
    if anchor_id := call.query.get("after") or call.query.get("before"):
        anchor = call.db["posts"].get(anchor_id)
        sign = 1 if "after" in call.query else -1
        beyond = [post for post in posts if anchor and sign * (post["create_at"] - anchor["create_at"]) > 0]
        return _listing(call, call.page(beyond[::-sign])[::-sign])
    return _listing(call, call.page(posts))


def _listing(call, posts):
    roots = [call.db["posts"][post["root_id"]] for post in posts if post["root_id"]]
    by_id = {post["id"]: post for post in sorted(posts + roots, key=lambda post: post["id"])}
    return {"order": [post["id"] for post in posts], "posts": by_id, "next_post_id": "", "prev_post_id": ""}
