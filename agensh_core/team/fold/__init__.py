"""The one fold from events to state, shared by the hub, the console, `status` and replay."""

from agensh_core import events as ev
from agensh_core.team.fold import forge, run, talk, workers
from agensh_core.team.fold.run import begin
from agensh_core.team.state import State

__all__ = ["apply", "begin"]

_FOLDS = {
    "agensh_core.events.run": run.apply,
    "agensh_core.events.workers": workers.apply,
    "agensh_core.events.talk": talk.apply,
    "agensh_core.events.forge": forge.apply,
}


def apply(state: State, event: ev.Event) -> None:
    state.seq, state.time, state.clock = event.seq, event.time, event.clock
    _FOLDS[type(event).__module__](state, event)
