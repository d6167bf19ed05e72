"""OpenAI's Python client reads every kind of reply in replies.json, validating each against its own models."""

import loopback  # noqa: F401

import json
from pathlib import Path

import openai

script = json.loads(Path(__file__).with_name("replies.json").read_text("utf-8"))["replies"]
client = openai.OpenAI(_strict_response_validation=True)


def chat(prompt, stream):
    request = {"model": "scripted", "messages": [{"role": "user", "content": prompt}]}
    if stream:
        with client.chat.completions.stream(**request, stream_options={"include_usage": True}) as events:
            completion = events.until_done().current_completion_snapshot
    else:
        completion = client.chat.completions.create(**request)
    choice, usage = completion.choices[0], completion.usage
    return {
        "text": choice.message.content or "",
        "reasoning": getattr(choice.message, "reasoning_content", ""),
        "refusal": choice.message.refusal or "",
        "calls": [(call.function.name, call.function.arguments) for call in choice.message.tool_calls or []],
        "finish": None if choice.finish_reason in ("stop", "tool_calls") else choice.finish_reason,
    }, [usage.prompt_tokens, usage.completion_tokens, usage.prompt_tokens_details.cached_tokens]


def responses(prompt, stream):
    if stream:
        with client.responses.stream(model="scripted", input=prompt) as events:
            response = list(events)[-1].response
    else:
        response = client.responses.create(model="scripted", input=prompt)
    if response.error:
        raise openai.OpenAIError(response.error.message)
    usage, incomplete = response.usage, response.incomplete_details
    parts = [part for item in response.output if item.type == "message" for part in item.content]
    return {
        "text": response.output_text,
        "reasoning": "".join(part.text for item in response.output if item.type == "reasoning" for part in item.summary),
        "refusal": "".join(part.refusal for part in parts if part.type == "refusal"),
        "calls": [(item.name, item.arguments) for item in response.output if item.type == "function_call"],
        "finish": incomplete and incomplete.reason.replace("max_output_tokens", "length"),
    }, [usage.input_tokens, usage.output_tokens, usage.input_tokens_details.cached_tokens]


def as_text(args):
    return args if isinstance(args, str) else json.dumps(args, separators=(",", ":"), ensure_ascii=False)


def check(read, prompt, stream, reply):
    if "error" in reply:
        try:
            read(prompt, stream)
        except openai.OpenAIError as error:
            assert reply["error"] in str(error) and getattr(error, "status_code", None) == reply.get("status"), error
            return
        raise AssertionError(f"{prompt}: no error was raised")
    got, tokens = read(prompt, stream)
    expected = {field: reply.get(field, "") for field in ("text", "reasoning", "refusal")}
    expected["calls"] = [(call["name"], as_text(call["args"])) for call in reply.get("calls", [])]
    expected["finish"] = reply.get("finish")
    assert got == expected, (read.__name__, stream, got, expected)
    assert all(isinstance(count, int) for count in tokens), tokens
    assert "usage" not in reply or tokens == list(reply["usage"].values()), tokens


cases = [
    (read, prompt, stream, replies[-1])
    for prompt, replies in script.items()
    for read in (chat, responses)
    for stream in (False, True)
    # An error under 200 is OpenAI's own form only in a stream.
    if stream or "status" in replies[-1] or "error" not in replies[-1]
]
for case in cases:
    check(*case)
print(f"openai for Python read {len(cases)} scripted replies.")
