"""Says how a run ended, what it made and cost, and what to do next."""

from agensh_core import events as ev
from agensh_core.client import Run, View
from agensh_core.team import status
from agensh_core.team.state import State
from agensh_core.text import compact, dollars, one_line, plural, span
from agensh_tui.cli import scoring
from agensh_tui.cli.terminal import columns, show

SCRIPTED = "The workers are scripted, and their tokens and dollars are simulated."
_MOST_FILES = 4
_EXIT_CODES = {"failed": 1, "budget": 3}
_REASONS: dict[ev.EndReason, str] = {
    "done": "is done",
    "deadline": "reached its deadline",
    "stopped": "was stopped",
    "budget": "was stopped by its budget",
    "failed": "failed",
}


def report(run: Run) -> int:
    """Print the ending of a run that has no hub any more, and return the exit code that goes with it."""
    state = View(run).state
    if not (state.ending and state.ended):
        show(
            f"{run.name} is interrupted: its hub is gone. See {run.folder.log}.",
            f"Carry on with: agensh resume --run {run.name}",
            f"Or save its work and end it with: agensh stop --run {run.name}",
        )
        return 1
    show(f"{run.name} {_REASONS[state.ending.reason]} after {span(state.clock)}.")
    if state.ending.detail:
        show(state.ending.detail)
    show("", *_landed(state, state.ended), *_not_landed(state, state.ended), "", _spent(state))
    show(*_score(run, state), *_organisation(run, state), *_next_steps(run, state))
    if state.unsaved:
        reasons = (warning for warning in state.warnings if "could not be saved" in warning)
        show("", f"NOT SAVED: the work of {', '.join(state.unsaved)} is only in their clones.", *map(one_line, reasons))
        return 1
    return _EXIT_CODES.get(state.ending.reason, 0)


def ways_back(run: Run) -> list[str]:
    return [f"Watch it with: agensh attach --run {run.name}", f"End it with: agensh stop --run {run.name}"]


def _landed(state: State, ended: ev.RunEnded) -> list[str]:
    if state.main == state.base:
        return ["Nothing landed on main."]
    return [
        "Its workspace is on main:" if state.config.baseline else f"{plural(state.merged, 'PR')} landed on main:",
        *(f"  {line.strip()}" for line in _shortened(ended.diffstat.splitlines())),
    ]


def _shortened(diffstat: list[str]) -> list[str]:
    """The outcome must stay on a small screen. The last line has the totals."""
    return diffstat if len(diffstat) <= _MOST_FILES + 2 else [*diffstat[:_MOST_FILES], "…", diffstat[-1]]


def _not_landed(state: State, ended: ev.RunEnded) -> list[str]:
    rows = {left.branch: [left.branch, plural(left.commits, "commit"), ""] for left in ended.unfinished}
    for pr in state.prs.values():
        rows.setdefault(pr.branch, [pr.branch, "", ""])[2] = f"#{pr.number} ({pr.status}) {one_line(pr.title, 60)}"
    return ["Did not land:", *columns(rows.values(), indent="  ")] if rows else []


def _spent(state: State) -> str:
    tokens, cost = status.tokens_of(state), status.cost_of(state)
    used = f"{compact(tokens.total)} tokens" if tokens else "an unknown number of tokens"
    line = f"Spent {dollars(cost)} on {used}." if cost is not None else f"Used {used}, at a cost that is not known."
    return f"{line} {SCRIPTED}" if state.scripted else line


def _score(run: Run, state: State) -> list[str]:
    final = [scored for scored in run.history.latest(ev.Scored, limit=1) if scored.commit == state.main]
    return [f"Score: {scoring.words(scored)}" for scored in final]


def _organisation(run: Run, state: State) -> list[str]:
    from agensh_core.insight.organisation import observe
    from agensh_core.insight.wording import cast

    seen = observe(run.history, state.seq)
    roles, moments = "; ".join(cast(seen.roles.at(state.clock))), seen.moment_counts.total()
    if not (roles or moments):
        return []
    scripted = " They come from a script, while the detection is the same as for real runs." * state.scripted
    return [
        f"Roles seen: {roles}.{scripted}" if roles else "No role was seen.",
        f"For {plural(moments, 'moment')} and the whole story: agensh report --run {run.name}",
        f"To watch it again: agensh replay --run {run.name}",
    ]


def _next_steps(run: Run, state: State) -> list[str]:
    from agensh_core.demo.script.cast import CROWD
    from agensh_core.export import source_of

    assert state.ending and state.ended
    export, resume = f"agensh export --run {run.name}", f"agensh resume --run {run.name}"
    to_a_folder, steps = f"{export} --to agensh-{run.name}", []
    if state.scripted and len(state.workers) < CROWD and not state.config.baseline:
        steps.append("Reviewers, scouts and integrators appear in a larger team: agensh demo --workers 16")
    if source_of(state) is None:
        if state.main != state.base or state.ended.unfinished:
            steps.append(f"It has no repository to go back to. Export it with:\n  {to_a_folder}")
    else:
        if state.main != state.base:
            steps.append(f"Get it as the branch agensh/{run.name} with: {export}")
        if state.ended.unfinished:
            steps.append(f"Get the unfinished branches too with: {to_a_folder}")
    match state.ending.reason:
        case "budget":
            in_dollars = state.token_budget is None or state.spend.tokens.total < state.token_budget
            steps.append(f"Carry on with: {resume} {'--budget USD' if in_dollars else '--token-budget TOKENS'}")
        case "deadline":
            steps.append(f"Carry on with: {resume} --extend 30m")
        case "failed" | "stopped" if any(worker.turns for worker in state.workers.values()):
            steps.append(f"Carry on with: {resume}")
    return steps
