from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agensh_core.errors import InputError
from agensh_core.team.query import Join, parse


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Byte Order", "byte order"),
        ("a & b | c", Join("OR", (Join("AND", ("a", "b")), "c"))),
        ("a AND (b OR c)", Join("AND", ("a", Join("OR", ("b", "c"))))),
        ("a && b", Join("AND", ("a", "b"))),
        ("parse(row) | x", Join("OR", ("parse(row)", "x"))),
        ('"a | b"', "a | b"),
        ("ORDER and ANDROID", "order and android"),
    ],
)
def test_and_binds_tighter_than_or(text, query):
    assert parse(text) == query


@pytest.mark.parametrize("text", ["", "a &", "| a", "(a", "a)", "()", "(" * 500])
def test_a_broken_query_is_refused_with_an_example(text):
    with pytest.raises(InputError, match="Write it as in"):
        parse(text)


words = st.text("abc é.", min_size=1, max_size=5)
queries = st.recursive(
    words,
    lambda parts: st.builds(Join, st.sampled_from(["AND", "OR"]), st.lists(parts, min_size=2, max_size=3).map(tuple)),
    max_leaves=10,
)


def written(query):
    if isinstance(query, str):
        return f'"{query}"'
    return "(" + {"AND": " & ", "OR": "|"}[query.operator].join(map(written, query.parts)) + ")"


@given(queries)
def test_what_is_written_out_parses_back(query):
    assert parse(written(query)) == query


@given(st.text('ab &|()"ANDOR\n'))
def test_any_text_gives_a_query_or_a_clear_error(text):
    with suppress(InputError):
        assert isinstance(parse(text), str | Join)
