"""Scores one commit. That runs the workers' code beside the hidden files, so it has a runner of its own."""

import asyncio
from collections.abc import Mapping

from agensh_core import events as ev
from agensh_core.config import Config
from agensh_core.errors import AgenshError
from agensh_core.experiments.score import hidden, reading
from agensh_core.experiments.score.reading import GapError
from agensh_core.harness.clone import Clone
from agensh_core.harness.link import Link
from agensh_core.hub.runners import Runners
from agensh_core.runtimes.base import SCORE
from agensh_core.text import one_line, span, tail

CHORE_TIMEOUT = 120
LARGEST_REPORT = 12 * 1024**2
MOST_REPORTS = 2_000
_APART = 'exec sh -c "$0" 2>"$1"'
"""Only what goes to standard output can be the score."""


class Judge:
    def __init__(self, runners: Runners, config: Config, env: Mapping[str, str]) -> None:
        self._runners, self._config, self._env = runners, config, dict(env)
        self._command = config.score or ""

    async def score(self, commit: str) -> ev.Scored:
        try:
            return ev.Scored(commit=commit, command=self._command, value=await self._measure(commit))
        except GapError as gap:
            return self.gap(commit, str(gap))
        except (AgenshError, OSError) as error:
            return self.gap(commit, f"Scoring could not finish: {error}")

    def gap(self, commit: str, reason: str) -> ev.Scored:
        return ev.Scored(commit=commit, command=self._command, value=None, note=reason)

    async def _measure(self, commit: str) -> float:
        async with self._runners.start(SCORE) as runner:
            link, room = runner.link, f"{runner.link.hello.home}/.agensh-score"
            clone = Clone(link, SCORE, runner.token, self._config, self._env)
            await clone.open()
            await clone.check_out(commit, clean=True)
            if failure := await clone.furnish(once=False):
                raise GapError(f"Its setup failed: {one_line(tail(failure, 300))}")
            await _chore(link, "sh", "-c", 'rm -rf "$0" && mkdir -p "$0/hidden"', room)
            for name, path in await asyncio.to_thread(lambda: list(hidden.files(self._config))):
                content = await asyncio.to_thread(path.read_bytes)
                await link.write(f"{room}/hidden/{name}", content, path.stat().st_mode & 0o777)
            return await self._run(link, room)

    async def _run(self, link: Link, room: str) -> float:
        limit, errors = self._config.score_timeout, f"{room}/errors"
        env = self._env | {"CI": "true", "AGENSH_HIDDEN": f"{room}/hidden"}
        before = await _new_xml(link)
        result = await link.exec(("sh", "-c", _APART, self._command, errors), env, limit)
        if result.code is None:
            raise GapError(f"The command ran for more than {span(limit)}.")
        if result.code == 0 and (number := reading.number_in(result.output)) is not None:
            return number
        written = sorted(await _new_xml(link) - before)
        if len(written) > MOST_REPORTS:
            raise GapError(f"The command wrote more than {MOST_REPORTS:,} XML files.")
        documents = [await _chore(link, "cat", "--", path, limit=LARGEST_REPORT) for path in written]
        # A test runner exits with an error whenever a test fails, so its report counts whatever the code.
        if (share := await asyncio.to_thread(reading.share_passed, documents)) is not None:
            return share
        what = f"exited with {result.code}" if result.code else "ended on no number and wrote no JUnit XML"
        complaint = reading.last_line(await _chore(link, "cat", errors, limit=2_000))
        printed = reading.last_line(result.output)
        words = (complaint or printed) if result.code else (printed or complaint)
        raise GapError(f"The command {what}" + (f": {one_line(words, 200)}" if words else "."))


async def _new_xml(link: Link) -> set[str]:
    """The XML files in the checkout that are not as they were committed."""
    listing = await _chore(link, "git", "ls-files", "-z", "--others", "--modified", "--", "*.xml")
    return set(filter(None, listing.split("\0")))


async def _chore(link: Link, *argv: str, limit: int = 1024**2) -> str:
    result = await link.exec(argv, {}, CHORE_TIMEOUT, limit)
    if result.code != 0:
        raise GapError(f"`{argv[0]}` failed in the score's runner: {one_line(tail(result.output, 200))}")
    return result.output
