"""The scripted model satisfies the providers' own clients, and keeps its place when a harness stumbles."""

import asyncio

import anthropic
import httpx
import openai
import pytest

from agensh_core.events import Tokens
from tests.support.model.dialects import shell_call, team_call
from tests.support.model_server import ScriptedModel

BASH = {"name": "bash"}
TOOLS = [{"type": "function", "function": tool} for tool in (BASH, {"name": "team__done"})]


def user(text):
    return {"role": "user", "content": text}


def result(call, text):
    return {"role": "tool", "tool_call_id": call["tool_calls"][0]["id"], "content": text}


def post(model, *messages, key="test-key", tools=TOOLS):
    body = {"model": "m", "messages": messages, "tools": tools}
    headers = {"authorization": f"Bearer {key}"}
    return httpx.post(f"{model.url}/v1/chat/completions", json=body, headers=headers, trust_env=False)


def ask(model, *messages):
    return post(model, *messages).raise_for_status().json()["choices"][0]["message"]


HELLO = user("You are w1.")


async def list_files(me):
    await me.end_turn(await me.shell("ls"))


@pytest.mark.parametrize("streamed", [False, True])
def test_the_openai_client_reads_a_chat_completion(streamed):
    with ScriptedModel(list_files) as model, openai.OpenAI(base_url=model.base_url(), api_key=model.key) as ai:
        request = {"model": "m", "messages": [HELLO], "tools": TOOLS}
        if streamed:
            with ai.chat.completions.stream(**request, stream_options={"include_usage": True}) as stream:
                reply = stream.get_final_completion()
        else:
            reply = ai.chat.completions.create(**request)
    assert reply.choices[0].message.tool_calls[0].function.arguments == '{"command": "ls"}'
    assert model.served["w1"] == Tokens(
        input=reply.usage.prompt_tokens,
        cached=reply.usage.prompt_tokens_details.cached_tokens,
        output=reply.usage.completion_tokens,
    )


@pytest.mark.parametrize("streamed", [False, True])
def test_the_openai_client_reads_a_response(streamed):
    with ScriptedModel(list_files) as model, openai.OpenAI(base_url=model.base_url(), api_key=model.key) as ai:
        request = {"model": "m", "input": [HELLO], "tools": [{"type": "function", **BASH}]}
        if streamed:
            with ai.responses.stream(**request) as stream:
                reply = stream.get_final_response()
        else:
            reply = ai.responses.create(**request)
    assert reply.output[0].arguments == '{"command": "ls"}'
    assert model.served["w1"] == Tokens(
        input=reply.usage.input_tokens,
        cached=reply.usage.input_tokens_details.cached_tokens,
        output=reply.usage.output_tokens,
    )


@pytest.mark.parametrize("streamed", [False, True])
def test_the_anthropic_client_reads_a_message(streamed):
    with ScriptedModel(list_files) as model, anthropic.Anthropic(base_url=model.url, api_key=model.key) as ai:
        request = {"model": "m", "messages": [HELLO], "tools": [BASH], "max_tokens": 99}
        if streamed:
            with ai.messages.stream(**request) as stream:
                reply = stream.get_final_message()
        else:
            reply = ai.messages.create(**request)
    assert reply.content[0].input == {"command": "ls"}
    cached, written = reply.usage.cache_read_input_tokens, reply.usage.cache_creation_input_tokens
    assert model.served["w1"] == Tokens(
        input=reply.usage.input_tokens + cached + written,
        cached=cached,
        cache_write=written,
        output=reply.usage.output_tokens,
    )


@pytest.mark.parametrize(
    ("offered", "shell", "team"),
    [
        ("bash team__team", "bash", (None, "team__done")),
        ("bash team_team", "bash", (None, "team_done")),
        ("bash read_bash team-team", "bash", (None, "team-done")),
        ("bash run_typescript", "bash", (None, "run_typescript")),
        ("Bash mcp__team__team", "Bash", (None, "mcp__team__done")),
        ("exec_command mcp__team.team", "exec_command", ("mcp__team", "done")),
        ("functions.exec mcp__team.team", "exec", ("mcp__team", "done")),
    ],
)
def test_the_tools_on_offer_decide_how_calls_are_made(offered, shell, team):
    tools = frozenset(offered.split())
    call = team_call(tools, "done", {})
    assert (shell_call(tools, "ls").name, (call.namespace, call.name)) == (shell, team)


def test_a_request_sent_again_gets_the_same_answer_and_the_script_keeps_its_place():
    with ScriptedModel(list_files) as model:
        call = ask(model, HELLO)
        assert ask(model, HELLO) == call
        assert ask(model, HELLO, call, result(call, "a.py"))["content"] == "a.py"


def test_a_call_that_a_cancel_dropped_returns_the_next_prompt():
    with ScriptedModel(list_files) as model:
        ask(model, HELLO)
        assert ask(model, HELLO, user("Carry on."))["content"] == "Carry on."


def test_a_fault_hits_one_request_and_serves_no_tokens():
    async def script(me):
        assert await me.fail(429, retry_after=1) == ""
        await me.end_turn("Back.")

    with ScriptedModel(script) as model:
        refusal = post(model, HELLO)
        assert (refusal.status_code, refusal.headers["retry-after"], model.served) == (429, "1", {})
        assert ask(model, HELLO)["content"] == "Back."


def test_a_side_request_is_counted_but_leaves_the_script_alone():
    with ScriptedModel(list_files) as model:
        assert post(model, user("Give this a title: You are w1."), tools=[]).is_success
        assert model.served["w1"].total > 0
        assert "w1" not in model.players


def test_a_wrong_key_is_refused():
    with ScriptedModel(list_files) as model:
        assert post(model, HELLO, key="other").status_code == 401


@pytest.mark.parametrize("then", [[], [user("Carry on.")]])
def test_a_reworded_tool_result_is_rejected_even_after_a_cancel(then):
    async def script(me):
        await me.shell("ls")
        await me.shell("pwd")

    with pytest.raises(AssertionError, match="history of w1 was rewritten"), ScriptedModel(script) as model:
        call = ask(model, HELLO)
        ask(model, HELLO, call, result(call, "a.py, and urgent news"))
        post(model, HELLO, call, result(call, "a.py"), *then)


def test_a_fresh_context_carries_on_with_the_same_script():
    with ScriptedModel(list_files) as model:
        call = ask(model, HELLO)
        ask(model, HELLO, call, result(call, "a.py"))
        assert ask(model, user("You are w1, again."))["tool_calls"][0]["function"]["name"] == "team__done"


async def test_a_test_can_wait_for_a_script_and_signal_it():
    waiting, go = asyncio.Event(), asyncio.Event()

    async def script(me):
        waiting.set()
        await go.wait()
        await me.end_turn("Gone.")

    with ScriptedModel({"w1": script}) as model:
        reply = asyncio.create_task(asyncio.to_thread(ask, model, HELLO))
        await model.until(waiting.is_set)
        model.set(go)
        assert (await reply)["content"] == "Gone."


def test_what_a_script_raises_fails_the_test():
    async def script(me):
        raise LookupError(me.id)

    with pytest.raises(LookupError, match="w1"), ScriptedModel(script) as model:
        ask(model, HELLO)
