"""The page about the run itself: how it ended, what is left to land, its warnings and its goal."""

from pathlib import Path

from rich.text import Text

from agensh_core import events as ev
from agensh_core.text import plural, stopwatch
from agensh_tui import ink
from agensh_tui.panes import cells, services
from agensh_tui.source import Source

ENDINGS: dict[ev.EndReason, str] = {
    "done": "The team is done.",
    "deadline": "The time is up.",
    "stopped": "The run was stopped.",
    "budget": "The budget stopped the run.",
    "failed": "The run failed.",
}


def warnings(source: Source) -> list[str]:
    refusals = [f"{event.worker} was refused {event.host}: {event.reason}" for event in source.refusals]
    return list(dict.fromkeys([*source.state.warnings, *refusals]))


def about_page(source: Source) -> list[Text]:
    state, config = source.state, source.state.config
    gate = "" if state.green else " (it has not passed on main yet, so it stops no merge)"
    facts: dict[str, ink.Part | None] = {
        "state": ink.state(source.run_state),
        "time": f"{stopwatch(source.now)} of {stopwatch(state.deadline)}",
        "spent": f"{cells.tokens(state)} tokens, {cells.cost(state)}{' (simulated)' * state.scripted}",
        "merged": plural(state.merged, "pull request"),
        "team": ", ".join(filter(None, (plural(len(state.workers), "worker"), config.harness, config.model))),
        "check": config.check and config.check + gate,
    }
    return [
        *_ending(source),
        *(cells.field(label, value) for label, value in facts.items() if value),
        *cells.section("Paused", ink.lines(state.pause.reason) if state.pause and not state.ending else []),
        *(_result(source, state.ended) if state.ended else _landing(source) if state.wrap_up.cause else []),
        *cells.section("Warnings", [ink.line(("▲ ", "warn"), warning) for warning in warnings(source)]),
        *services.links(source),
        *cells.section("Goal", ink.lines(config.goal.strip()[:50_000])),
        *cells.section("Amendments", [text for added in state.amendments for text in ink.lines(added)]),
    ]


def _ending(source: Source) -> list[Text]:
    if not (ending := source.state.ending):
        return []
    reason = ink.line((ENDINGS[ending.reason], "alarm" if ending.reason == "failed" else "strong"))
    return [reason, *(ink.lines(ending.detail) if ending.detail else []), Text()]


def _result(source: Source, ended: ev.RunEnded) -> list[Text]:
    diffstat = ink.lines(ended.diffstat.rstrip() or "Nothing was merged.")
    for text in diffstat:
        text.highlight_regex(r"(?<=\d )(?P<good>\+*)(?P<bad>-*)$")
    unfinished = [ink.line(left.branch, (f"  {plural(left.commits, 'commit')}", "muted")) for left in ended.unfinished]
    name, repo = source.run.name, source.state.config.repo
    folder = "" if repo and Path(repo).is_dir() and diffstat else f" --to agensh-{name}"
    export = f"agensh export --run {name}{folder}"
    return [
        *cells.section("Take the result", [ink.line((export, "strong"))] if diffstat or unfinished else []),
        *cells.section("Did not land", unfinished),
        *cells.section("On main", diffstat),
    ]


def _landing(source: Source) -> list[Text]:
    state = source.state
    proposed = {pr.branch for pr in state.prs.values()}
    unmerged = [
        ink.line(f"#{pr.number} ", ink.who(pr.author), f" {pr.title}  {pr.status}") for pr in state.prs.values()
    ]
    for worker in state.workers.values():
        unmerged += [ink.line(name, ("  no pull request", "muted")) for name in worker.branches if name not in proposed]
    done = [name for name, activity in source.activities.items() if activity.state == "done"]
    busy = [name for name, worker in state.workers.items() if worker.done is None and not worker.gone]
    return [
        *cells.section("Still unmerged", unmerged or [ink.line(("Nothing.", "muted"))]),
        *cells.section("Finished", [ink.join(map(ink.who, done), " ")] if done else []),
        *cells.section("Not finished", [ink.join(map(ink.who, busy), " ")] if busy else []),
    ]
