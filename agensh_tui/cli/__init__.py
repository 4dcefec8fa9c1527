"""The `agensh` command: runs one command, and turns whatever goes wrong into a line and an exit code."""

import io
import os
import signal
import sys
from collections.abc import Sequence

from cyclopts import CycloptsError

from agensh_core.errors import AgenshError, InputError
from agensh_tui.cli.app import build
from agensh_tui.cli.start import launcher
from agensh_tui.cli.terminal import complain

# Git sets these for its hooks. They would point every git command of ours at the hook's repository.
_GIT_LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    for name in _GIT_LOCATIONS:
        os.environ.pop(name, None)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        return (build()(arguments) if arguments else launcher()) or 0
    except CycloptsError as error:
        complain(" ".join(str(error).split()))
        return InputError.exit_code
    except AgenshError as error:
        complain(str(error))
        return error.exit_code
    except BrokenPipeError:
        # Python flushes once more as it exits, which would fail aloud.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
        return AgenshError.exit_code
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
