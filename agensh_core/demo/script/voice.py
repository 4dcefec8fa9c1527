"""A worker's dealings with the team: tool calls, the news that rides on them, and the board."""

import re
import time

from agensh_core.demo import task
from agensh_core.demo.kit import Agent, Result
from agensh_core.demo.script.cast import Cast

ASK_AGAIN = 45.0
SCRIPTED = "I am a scripted worker, so I cannot act on what you write. A real one would read this now and answer."
_NEWS = re.compile(r"<(news-\w+)>\n(.*?)</\1>", re.DOTALL)
_DM = re.compile(r"^- (?:\(.*?\) )?DM from (\w+): (.*)", re.MULTILINE)
_OVERLAP = re.compile(r"Our claims overlap on (\w+)")
_ENTRY = re.compile(r"^\[(\d+)\] \w+ (\w+): ", re.MULTILINE)


class Voice:
    def __init__(self, agent: Agent, cast: Cast) -> None:
        self._agent, self._cast = agent, cast
        self._owed: dict[str, str] = {}
        self._asked: dict[tuple[str, str], float] = {}
        agent.on_result = self.hear

    def hear(self, text: str) -> None:
        for _, news in _NEWS.findall(text):
            for sender, words in _DM.findall(news):
                if sender == "OPERATOR":
                    self._owed["operator"] = SCRIPTED
                elif overlap := _OVERLAP.match(words):
                    self._owed[sender] = f"Agreed: I keep {overlap[1]}, and will stay out of what you take next."

    def call(self, tool: str, **arguments: object) -> Result:
        """The result without its news, after answering any DM that came."""
        ok, text = self._agent.team(tool, **arguments)
        while self._owed:
            reader, answer = next(iter(self._owed.items()))
            self._agent.think(f"A DM from {reader} needs an answer.")
            del self._owed[reader]
            self._agent.team("chat_dm", to=reader, text=answer)
        return Result(ok, _NEWS.sub("", text).strip())

    def ask(self, peer: str, text: str) -> bool:
        """DM a request, unless it was made a moment ago. Says whether the peer is there to act on it."""
        if time.monotonic() - self._asked.get((peer, text), -ASK_AGAIN) >= ASK_AGAIN:
            if not self.call("chat_dm", to=peer, text=text).ok:
                self._cast.gone.add(peer)
            self._asked[peer, text] = time.monotonic()
        return peer not in self._cast.gone

    def search(self, query: str, *kinds: str) -> dict[int, str]:
        """The authors of the matching entries, by id."""
        found = self.call("board_grep", query=query, kinds=kinds).text
        return {int(entry): author for entry, author in _ENTRY.findall(found)}

    def consult(self, topic: str) -> int | None:
        """The first entry on a topic, unfolded if a peer wrote it."""
        self._agent.think(f"Has anyone written about {topic}? The board may save me a try.")
        for entry, author in self.search(topic, "FAIL", "FACT").items():
            if author != self._cast.me:
                self._agent.think(f"{author} has been here before me: [{entry}].")
                self.call("board_unfold", ids=[entry])
            return entry
        return None

    def publish(self, topic: str, evidence: str = "") -> None:
        lore = task.lore()[topic]
        self.call("board_write", kind=lore.kind, text=lore.text, detail=f"{lore.detail}\n\n{evidence}".strip())
