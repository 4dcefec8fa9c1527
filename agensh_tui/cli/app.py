"""The list of commands. To add one, write a function with a docstring and name it here.

A command returns its exit code, or None for 0. Whatever is slow to import, it imports when it runs.
"""

from collections.abc import Callable

from cyclopts import App, Group, Parameter

from agensh_tui.cli import look, prepare, recorded, results, services, start, steer, talk, workers
from agensh_tui.cli.demo_task import demo_task
from agensh_tui.cli.programbench import programbench
from agensh_tui.cli.scoring import score
from agensh_tui.cli.sweep import sweep

Action = Callable[..., int | None]
SECTIONS: dict[str, list[Action | App]] = {
    "Start": [start.demo, start.run],
    "Watch": [look.attach, look.ls, look.status, look.why, look.events, services.open_],
    "Take part": [talk.say, talk.goal, talk.board, talk.claim, talk.pr],
    "Steer the run": [steer.pause, steer.resume, steer.scale, steer.budget, steer.wrap_up, steer.stop],
    "Help a worker": [workers.wake, workers.restart, workers.kill, workers.permit, workers.retire, workers.shell],
    "Afterwards": [recorded.report, recorded.replay, results.export, results.rm],
    "Experiment": [score, sweep, demo_task, programbench],
    "Set up": [prepare.init, prepare.doctor, prepare.completion],
}


def build() -> App:
    app = App(
        name="agensh",
        help="Start, watch and steer a team of coding agents that has no orchestrator.\n\n"
        "With no command, open the launcher. To see a team at work with no model or key, try `agensh demo`.",
        version=_version,
        default_parameter=Parameter(negative=(), show_default=False),
        result_action="return_value",
        exit_on_error=False,
        print_error=False,
        suppress_keyboard_interrupt=False,
    )
    for position, (title, commands) in enumerate(SECTIONS.items()):
        section = Group(title, sort_key=position)
        for rank, command in enumerate(commands):
            if isinstance(command, App):
                command.group, command.sort_key = section, rank
                app.command(command)
            else:
                app.command(command, group=section, sort_key=rank)
    app["--help"].group = app["--version"].group = Group("About", sort_key=len(SECTIONS))
    return app


def _version() -> str:
    from importlib.metadata import version

    return version("agensh-tui")
