"""Runs Python in a checkout of the demo's task."""

import subprocess
import sys


def python(folder, *args):
    command = [sys.executable, "-B", "-X", "utf8", *map(str, args)]
    result = subprocess.run(command, cwd=folder, env={}, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    return result.stdout
