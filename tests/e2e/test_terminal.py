"""The console and a worker's shell, on a real terminal."""

import os
import pty
import select
import subprocess
from contextlib import contextmanager


@contextmanager
def on_terminal(team, *args):
    """Yields the process, the terminal's descriptor, and a function that waits for text to show."""
    outer, inner = pty.openpty()
    env = team.env | {"TERM": "xterm-256color", "COLUMNS": "160", "LINES": "48"}
    process = subprocess.Popen(
        [*team.command, *args], env=env, cwd=team.root, pass_fds=[inner], preexec_fn=lambda: os.login_tty(inner)
    )
    os.close(inner)
    screen = bytearray()

    def shows(text):
        while select.select([outer], [], [], 0)[0] and text.encode() not in screen:
            screen.extend(os.read(outer, 65536))
        return text.encode() in screen

    with process, os.fdopen(outer, "wb", buffering=0) as keys:
        try:
            yield process, keys, lambda text: team.wait(lambda: shows(text))
        finally:
            process.kill()


def test_closing_the_terminal_leaves_the_run_going_and_attach_shows_it(prepare):
    team = prepare()
    with on_terminal(team, "run", "--config", "team.toml", "--name", "test", "--yes") as (console, keys, wait_to_see):
        team.player("w1").team("board_write", kind="FACT", text="Before-the-hang-up")
        wait_to_see("Before-the-hang-up")
        keys.close()
        console.wait(60)

    team.player("w1").team("board_write", kind="FACT", text="After-the-hang-up")
    with on_terminal(team, "attach") as (_, _, wait_to_see):
        wait_to_see("Before-the-hang-up")
        wait_to_see("After-the-hang-up")
    assert team.run.status().state == "running"


def test_a_shell_opens_in_a_workers_clone(start):
    team = start()
    team.player("w1")
    with on_terminal(team, "shell", "w1") as (shell, keys, wait_to_see):
        wait_to_see("repo")
        keys.write(b"git branch --show-current; exit 7\n")
        wait_to_see("w1/work")
        assert shell.wait(60) == 7
