"""Prints the share of hidden tests that the gizmo in the current folder passes, from 0 to 1.

`python score.py [N]` tests the first N tools, by default all. It needs only the standard library and `cases.toml`.
"""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

SECONDS_A_TOOL = 10
_PROBE = """
import importlib, json, sys
answers, sys.stdout = sys.stdout, sys.stderr
run = importlib.import_module("gizmo.tools." + sys.argv[1]).run
for text in json.load(sys.stdin):
    try:
        answer = json.dumps(run(text))
    except Exception:
        answer = "null"
    print(answer, file=answers, flush=True)
"""


def passed(tool: str, cases: dict[str, str]) -> int:
    """Each tool gets a process, so that one which is missing, crashes or hangs fails only its own cases."""
    command, texts = [sys.executable, "-B", "-E", "-c", _PROBE, tool], json.dumps(list(cases)).encode()
    try:
        output = subprocess.run(command, input=texts, capture_output=True, timeout=SECONDS_A_TOOL).stdout
    except subprocess.TimeoutExpired as late:
        output = late.stdout or b""
    answers = zip(output.splitlines(), cases.values(), strict=False)
    return sum(answer == json.dumps(expected).encode() for answer, expected in answers)


if __name__ == "__main__":
    everything = tomllib.loads(Path(__file__).with_name("cases.toml").read_text(encoding="utf-8"))
    chosen = list(everything.items())[: int(sys.argv[1]) if sys.argv[1:] else None]
    print(round(sum(passed(*tool) for tool in chosen) / sum(len(cases) for _, cases in chosen), 4))
