"""Turns a conversation into the events that a v0 harness would log for it."""

import re
from random import Random
from typing import Any
from uuid import UUID

from ..log import jsontext
from ..log.closers import closers_of
from ..log.model import CHUNK, Json
from ..persistence.intake import take_events
from .calls import ScriptedCall, block
from .setting import SETTINGS, SYSTEM_PROMPT, TOOLS, injected_context

MINUTE = 60_000
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_PROVIDER = "deepseek-official"
_SYSTEM_TOKENS = 5_400
_MS_PER_TOKEN = 28
# A line break inside a Markdown paragraph, but not in code, which the first branch passes over.
_SOFT_BREAK = r"(?s)(```.*?```)|(?<=([^\n|]))\n *(?=([^\n ]))(?!- |\d\. |\||```)"


def prose(text: str) -> str:
    """Undo the indentation and wrapping that a text has in these source files."""

    def join(found: re.Match[str]) -> str:
        return found[1] or (" " if found[2].isascii() or found[3].isascii() else "")

    return re.sub(_SOFT_BREAK, join, block(text))


def _tokens(text: str) -> int:
    return 1 + len(text.encode()) * 2 // 7


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


class Script:
    """One session. Its ids and its jitter follow from its title alone."""

    def __init__(
        self,
        title: str,
        cwd: str,
        start: int,
        model: str = "deepseek-v4-flash",
        provider: str = _PROVIDER,
        **header: Any,
    ) -> None:
        self.random = Random(title)
        self.id = self._uuid() if "origin" in header else f"session-{self._uuid()}"
        self.header = {"version": 0, "id": self.id, "createdAt": start, "cwd": cwd, **header}
        self.events: list[Json] = []
        self.time = start
        self.chunk_chars = 48
        self._title: str | None = title
        self._route = {"provider": provider, "model": model}
        self._request_reason: str | None = "initial"
        self._surface: list[int] = []
        self._at = {"turn": 0, "step": 0}
        self._in_step = False
        self._cached, self._uncached = 0, _SYSTEM_TOKENS
        for type, setting in SETTINGS.items():
            self._add(type, setting)

    def fork(self, title: str, start: int) -> "Script":
        lineage: Json = {"parentSession": self.id, "seedLength": len(self.events)}
        fork = Script(title, self.header["cwd"], start, self._route["model"], **lineage)
        fork.events, fork._surface, fork._at = self.events[:], self._surface[:], self._at
        fork._cached, fork._uncached = self._cached, self._uncached
        fork._resume()
        return fork

    def child(self, label: str) -> "Script":
        lineage: Json = {"parentSession": self.id, "origin": "subagent", "delegationDepth": 1}
        child = Script(label, self.header["cwd"], self.time + 100, **lineage)
        descriptor = {"version": 2, "mode": "one-shot", "provider": "spawn", "label": label}
        child._add("subagent/descriptor", descriptor)
        return child

    def queue(self, prompt: str) -> Json:
        message = self._message("user", [_text(prose(prompt))], {"kind": "user"})
        self._add("agent/inbox/spliced", {"target": "next-turn", "start": 0, "inserted": [message]})
        return message

    def ask(self, prompt: str, *, after: float = 0) -> None:
        """Open a turn, `after` so many seconds."""
        self.wait(after)
        message = self.queue(prompt)
        self._begin_turn()
        taken = {"target": "next-turn", "start": 0, "removedCount": 1, "inserted": []}
        self._add("agent/inbox/spliced", taken)
        self._begin_step()
        seq = self._show("user/message", message, _tokens(prompt))
        if self._at["turn"] == 1:
            for text, source in injected_context(self.header["cwd"]):
                self._inject(text, source)
        if self._title:
            title = {"title": self._title, "messageSeqs": [seq], "source": {"kind": "provider"}}
            self._add("session/title", title)
        if self._request_reason:
            config = {**self._route, "reasoningEffort": "high"}
            request = {"config": config, "system": SYSTEM_PROMPT, "tools": TOOLS}
            self._add("request/header", {"header": request, "reason": self._request_reason})
            self._add("request/context", {**self._route, "contextWindow": 128_000})
        self._title = self._request_reason = None

    def step(self, *calls: ScriptedCall, think: str = "", say: str = "") -> None:
        for id, call in zip(self.reply(*calls, think=think, say=say), calls, strict=True):
            self.finish(id, call, self.start(id, call))
        self.end_step()

    def answer(self, say: str, *, think: str = "") -> None:
        """The last step of a turn."""
        self.step(think=think, say=say)
        self._add("turn/end", {"turn": self._at["turn"], "reason": {"kind": "completed"}})

    def leave_running(self, call: ScriptedCall, *, say: str = "") -> None:
        """End the log in a call that has no result yet, nor an answer if it needs approval."""
        [id] = self.reply(call, say=say)
        self.start(id, call, decided=False)

    def fail(self, status: int, code: str, message: str) -> None:
        """End the turn with a request that fails."""
        self._begin_step()
        self.wait(0.4)
        self.end_step()
        error = {"message": message, "code": code, "status": status}
        self._add(
            "turn/end", {"turn": self._at["turn"], "reason": {"kind": "error", "error": error}}
        )

    def hear_from(self, child: "Script", report: str) -> None:
        """Open a turn with the notice that a background subagent has finished."""
        self.time = max(self.time, child.time)
        self._begin_turn()
        self._begin_step()
        summary = f"Background subagent {child.id} finished."
        source = {"kind": "subagent-settled", "form": "notice", "summary": summary}
        self._inject(f"{summary}\n{report}", {**source, "senderSessionId": child.id})

    def lose_cache(self) -> None:
        """Have the next request pay for its whole prompt."""
        self._cached, self._uncached = 0, self._cached + self._uncached

    def switch_model(self, model: str) -> None:
        """Between turns."""
        self._route, self._request_reason = {**self._route, "model": model}, "change"
        self.lose_cache()

    def reply(self, *calls: ScriptedCall, think: str = "", say: str = "") -> list[str]:
        """Stream a reply, and return the ids of its calls."""
        self._begin_step()
        self.wait(self.random.uniform(0.5, 1.3))
        ids = [f"call_{n:02}_{self.random.getrandbits(96):024x}" for n in range(len(calls))]
        content = [{"type": "reasoning", "text": prose(think)}] if think else []
        content += [_text(prose(say))] if say else []
        for id, call in zip(ids, calls, strict=True):
            content.append({"type": "tool-call", "id": id, **_invocation(call)})
        first = len(self.events)
        written = sum(self._stream(index, part) for index, part in enumerate(content))
        usage = {
            "inputTokens": self._uncached,
            "outputTokens": written,
            "cacheReadTokens": self._cached,
            "reasoningTokens": _tokens(prose(think)) if think else 0,
        }
        self._chunk(type="usage", usage=usage)
        self._chunk(type="finish", reason={"kind": "tool-calls" if calls else "stop"})
        self._cached, self._uncached = self._cached + self._uncached, 0
        message = self._message("assistant", content, {"kind": "model", **self._route})
        data = {**self._at, "message": message, "usage": usage}
        chunks = list(range(first, len(self.events)))
        self._show("assistant/message", data, written, sourceEventSeqs=chunks)
        return ids

    def start(self, id: str, call: ScriptedCall, *, decided: bool = True) -> int:
        seq = self._add("tool/call", {**self._at, "callId": id, **_invocation(call)})
        if call.approval:
            asked = {"id": self._uuid(), "toolName": call.name, "callId": id}
            self._add("approval/asked", {**asked, "reason": call.approval})
            if decided:
                self.wait(6.4)
                self._add("approval/decided", {"id": asked["id"], "outcome": "allowed-once"})
        if call.name == "todo_write":
            self._add("todo/write", call.arguments)
        return seq

    def finish(self, id: str, call: ScriptedCall, call_seq: int) -> None:
        self.wait(call.seconds + self.random.uniform(0, 0.04))
        result = {"toolCallId": id, "content": [_text(call.output)], "isError": call.is_error}
        source = {"kind": "tool", "callId": id}
        message = self._message("user", [{"type": "tool-result", **result}], source)
        data = {**self._at, "message": message} | ({"meta": call.meta} if call.meta else {})
        self._show("tool/result", data, _tokens(call.output), sourceEventSeqs=[call_seq])

    def retry(self, status: int, code: str, message: str) -> None:
        """Have the next request fail once."""
        self._begin_step()
        attempt = {"retryId": self._uuid(), **self._at, "retry": 1}
        policy = {"provider": _PROVIDER, "mode": "normal", "policyKey": "normal", "maxRetries": 3}
        failure = {"message": message, "code": code, "status": status}
        self.wait(0.4)
        self._add("llm/retry", {**attempt, **policy, "delayMs": 2000, "failure": failure})
        self.wait(2)
        self._add("llm/retry-started", attempt)

    def compact(self, summary: str) -> None:
        """Between turns, replace all that the model has seen."""
        shadowed, self._surface = self._surface, []
        ends = {"start": shadowed[0], "end": shadowed[-1]}
        name = {"compactionId": self._uuid()}
        content = [_text(prose(summary))]
        start = self._add("compaction/start", {**name, "turn": None})
        self.wait(7.5)
        tokens = self._cached + self._uncached - _SYSTEM_TOKENS
        scope = {"shadowedRange": ends, "shadowedSeqs": shadowed, "shadowedTokenCount": tokens}
        usage = {
            "inputTokens": self._uncached,
            "outputTokens": _tokens(summary),
            "cacheReadTokens": self._cached,
        }
        request = {**self._route, "usage": usage}
        made = self._add("compaction/summary", {**name, "summary": content, **scope, **request})
        self._cached, self._uncached = _SYSTEM_TOKENS, 0
        self._show(
            "user/message",
            self._message("user", content, {"kind": "plugin", "plugin": "compact", **name}),
            _tokens(summary),
            surfaceOp={"op": "replace", **ends},
            sourceEventSeqs=[start, made, *shadowed],
        )
        self._add("compaction/end", {**name, "turn": None})

    def recover(self, *, after: float) -> None:
        """Close the open turn as a resume after a crash does."""
        self.events += [event.to_dict() for event in closers_of(take_events(self.events), 0)]
        self._in_step = False
        self.wait(after)
        self._resume()

    def wait(self, seconds: float) -> None:
        self.time += round(seconds * 1000)

    def _resume(self) -> None:
        self._add("session/end-seed", {})
        self._request_reason = "resume"

    def _stream(self, index: int, part: Json) -> int:
        """Log the chunks of one block, and return its tokens."""
        self._chunk(type="block-start", index=index, blockType=part["type"])
        is_call = part["type"] == "tool-call"
        text = part["arguments" if is_call else "text"]
        size = self.chunk_chars * (4 if is_call else 1)
        for piece in (text[at : at + size] for at in range(0, len(text), size)):
            self.time += _tokens(piece) * _MS_PER_TOKEN // (2 if is_call else 1)
            call = {"id": part["id"], "name": part["name"]} if is_call else {}
            delta = {"argumentsDelta" if is_call else "text": piece}
            self._chunk(type=f"{part['type']}-delta", index=index, **call, **delta)
        self._chunk(type="block-end", index=index, block=part)
        return _tokens(text)

    def _chunk(self, **chunk: Any) -> None:
        self._add(CHUNK, {**self._at, "chunk": chunk})

    def _inject(self, text: str, source: Json) -> None:
        self._show("user/message", self._message("user", [_text(text)], source), _tokens(text))

    def _begin_turn(self) -> None:
        self._at = {"turn": self._at["turn"] + 1, "step": 0}
        self._add("turn/start", {"turn": self._at["turn"]})

    def _begin_step(self) -> None:
        if not self._in_step:
            self._at, self._in_step = {**self._at, "step": self._at["step"] + 1}, True
            self._add("step/start", self._at)

    def end_step(self) -> None:
        self._add("step/end", self._at)
        self._in_step = False

    def _show(self, type: str, data: Json, tokens: int, **envelope: Any) -> int:
        """Log an event that the model sees."""
        self._uncached += tokens
        self._surface.append(self._add(type, data, **{"surfaceOp": "append", **envelope}))
        return self._surface[-1]

    def _add(self, type: str, data: Json, **envelope: Any) -> int:
        seq = len(self.events)
        self.time += 1
        self.events.append({"type": type, "seq": seq, "time": self.time, "data": data, **envelope})
        return seq

    def _message(self, role: str, content: list[Json], source: Json) -> Json:
        return {"id": self._uuid(), "role": role, "content": content, "source": source}

    def _uuid(self) -> str:
        return str(UUID(int=self.random.getrandbits(128), version=4))


def _invocation(call: ScriptedCall) -> Json:
    return {"name": call.name, "arguments": jsontext.dumps(call.arguments).decode()}
