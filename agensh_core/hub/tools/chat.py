"""The tools of the channel and of direct messages."""

from agensh_core import events as ev
from agensh_core.errors import InputError
from agensh_core.hub.post import PostOffice
from agensh_core.hub.tools.board import Id
from agensh_core.hub.tools.server import Tool, caller
from agensh_core.journal.journal import Journal
from agensh_core.team import chat, news, turns

PAGE = 50


def chat_tools(journal: Journal, post: PostOffice) -> list[Tool]:
    state = journal.state

    async def chat_post(text: str) -> str:
        """Post to the channel, which peers read at their next turn. Write @w2 to reach w2 at once."""
        journal.record(chat.send(state, caller().id, text, None))
        return "Posted."

    async def chat_dm(to: str, text: str) -> str:
        """Send a direct message to a peer such as w2, or to `operator`. It reaches a working peer within
        moments and wakes a resting one. Do not wait for the answer: it will come as news.
        """
        message = chat.send(state, caller().id, text, to)
        if not (reader := state.workers.get(message.to or "")):
            journal.record(message)
            return "Sent. The operator may not be watching, so carry on as best you can."
        if reader.gone:
            raise InputError(f"{reader.id} has left the team, and its claims are free. Nothing was sent.")
        journal.record(message)
        if not reader.called or turns.held(state, reader):
            return f"Sent, but {reader.id} is not running now, so do not count on an answer."
        if not reader.turn and reader.inbox[-1].wakes == "nobody":
            return f"Sent. It does not wake {reader.id}, who will read it at its next turn."
        return f"Sent to {reader.id}."

    async def chat_read(since: Id | None = None) -> str:
        """The latest channel posts and your own DMs, or those after the message id `since`."""
        me = caller()
        messages = journal.history.conversation(me.id, after=since, limit=PAGE)
        if not messages:
            return "No messages."
        complete = (since is not None and since <= me.channel_read) or (since is None and len(messages) < PAGE)
        post.shown(me, letters=[m.seq for m in messages], channel=messages[-1].seq if complete else 0)
        lines = [_line(message) for message in messages]
        if len(messages) == PAGE:
            lines.append(
                "(For older ones, use since=0.)" if since is None else f"(More follow: since={messages[-1].seq}.)"
            )
        return "\n".join(lines)

    return [chat_post, chat_dm, chat_read]


def _line(message: ev.MessageSent) -> str:
    reader = f" to {news.speaker(message.to)}" if message.to else ""
    return f"(id {message.seq}) {news.speaker(message.actor)}{reader}: {news.quoted(message.text)}"
