"""The tools that are about the team itself."""

from collections import Counter

from agensh_core import events as ev
from agensh_core.hub.tools.server import Tool, caller
from agensh_core.journal.journal import Journal
from agensh_core.team import board, limits, news, status
from agensh_core.text import compact, dollars, one_line, span

LISTED = 100


def team_tools(journal: Journal) -> list[Tool]:
    state = journal.state

    async def team() -> str:
        """Who is doing what: the live claims, and the time and budget that are left."""
        me, now = caller(), journal.now
        left = [span(state.deadline - now)]
        if state.budget is not None:
            left.append(dollars(max(0, state.budget - state.spend.dollars)))
        if state.token_budget is not None:
            left.append(f"{compact(max(0, state.token_budget - state.spend.tokens.total))} tokens")
        doing = {name: status.activity(state, worker, now).state for name, worker in state.workers.items()}
        if len(doing) <= 32:
            workers = ", ".join(f"{name}{' (you)' if name == me.id else ''} {does}" for name, does in doing.items())
        else:
            workers = ", ".join(f"{count} {does}" for does, count in Counter(doing.values()).most_common())
        claims = list(state.claims.values())
        lines = [
            f"Left for the whole team: {', '.join(left)}.{' Wrapping up.' if state.wrap_up.cause else ''}",
            f"Workers: {workers}.",
            f"PRs: {len(state.prs)} open, {state.merged} merged.",
            "Live claims:" if claims else "Nothing is claimed.",
            *(f"[{c.id}] {c.worker}, {span(now - c.clock)}: {c.text}{news.listed(c.paths)}" for c in claims[-LISTED:]),
        ]
        if len(claims) > LISTED:
            lines.append(f"({len(claims) - LISTED} older claims: find them with board_grep.)")
        return "\n".join(lines)

    async def done(reason: str) -> str:
        """Say that you see nothing left for you to do, and why. Then end your turn. A DM or news about a PR of
        yours still wakes you. The run ends when everyone is done.
        """
        me = caller()
        text = one_line(limits.within(reason, limits.MESSAGE, "reason"), limits.PATCH_HEADLINE)
        journal.record(ev.WorkerDone(actor=me.id, worker=me.id, reason=text), *board.leave(state, me.id))
        waiting = [pr for pr in state.prs_of(me.id) if pr.number not in state.queue and not pr.held]
        if waiting:
            numbers = ", ".join(f"#{pr.number}" for pr in waiting)
            return f"Noted, but your {numbers} will not land without pr_merge. See to that, then end your turn."
        return "Noted. End your turn now."

    return [team, done]
