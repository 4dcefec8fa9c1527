"""A message's text stays text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from agensh_core.bridges.mattermost.markdown import LONGEST_POST, parts


@pytest.mark.parametrize("text", ["**Done**, see `a.py`", "@w2, @w13: ask @operator.", "a & b", "See src/a.py!"])
def test_harmless_markdown_is_left_as_it_is(text):
    assert parts(text) == [text]


@pytest.mark.parametrize(
    "text",
    ["@all", "Hi @HERE.", r"\@channel", "&#64;all", "&commat;all", "@alice", "@w1-alice", "![a](b)", "/kick w2"],
)
def test_what_mattermost_would_act_on_goes_in_a_code_block(text):
    assert parts(text) == [f"```\n{text}\n```"]


@given(st.lists(st.sampled_from(["`", "```", "~~~", "\n", "\r", " ", "    ", "> ", "\\", "@all", "![a](b)", "x"])))
def test_no_arrangement_of_fences_lets_a_mention_or_an_image_out(pieces):
    (post,) = parts("".join(["@all", *pieces]))
    assert [token.type for token in MarkdownIt().parse(post)] == ["fence"]


@pytest.mark.parametrize("text", ["line\n" * 9_000, "é" * 40_000, "@a" + "`" * 7_998], ids=["lines", "word", "ticks"])
def test_a_long_message_is_split_and_nothing_is_lost(text):
    posts = parts(text)
    assert len(posts) > 1
    assert max(map(len, posts)) <= LONGEST_POST - len("**from w10000 to w10000**\n\n")
    assert "".join(post.split("\n")[1] if "@" in post else post for post in posts) == text
