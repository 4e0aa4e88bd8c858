"""Events that the model never sees. Each must fit the events that it follows or refers to."""

from collections.abc import Callable, Iterable

from ...log.model import Header, Json
from .context import Context
from .messages import mend_source
from .output import Draft, Output, as_list, as_object, is_count, is_name

DESCRIPTOR_VERSION = 3
_REQUEST_REASONS = ("initial", "resume", "change", "series")
_CATALOG_MODES = {
    0: ("continuable", "one-shot"),
    1: ("continuable", "one-shot", "unknown"),
    2: ("external",),
}
_NESTED_IDS = ("subCallId", "rootCallId", "parentCallId")


class Records:
    """Each rule mends its event if it can, and says whether the event may stay in effect."""

    def __init__(self, out: Output, context: Context, header: Header) -> None:
        self._out, self._context, self._turns, self._header = out, context, context.turns, header
        self.is_inherited = False
        """The events at hand were copied from the session that this one was forked from."""
        self.has_descriptor = False
        self.tools_by_request: dict[int, list[object]] = {}
        self._provider: object = None
        self._retry_chains: dict[tuple[object, ...], tuple[str, int]] = {}
        self._planned_retries: dict[tuple[str, int], Json] = {}
        self._retry_ids: set[str] = set()
        self._commands: set[str] = set()
        self._children: set[str] = set()
        self._nested_roots: dict[str, str] = {}
        self._open_nested: dict[str, Json] = {}
        self._rules: dict[str, Callable[[Json], bool]] = {
            "request/header": self._request,
            "request/context": lambda _: self._turns.turn is not None,
            "llm/retry": self._retry,
            "llm/retry-started": self._retry_started,
            "session/title": self._title,
            "session/title-llm-request": self._title_request,
            "command/run": self._command,
            "command/done": self._command_done,
            "tool/ptc-dispatch-start": self._nested_call,
            "tool/ptc-dispatch": self._nested_result,
            "subagent/descriptor": self._descriptor,
            "subagent/catalog": self._child,
            "session-log-deepseek/delivery-accepted": self._delivery,
            "image/offload": self._offload,
        }

    def has_rule(self, event_type: str) -> bool:
        return event_type in self._rules

    def write(self, draft: Draft) -> None:
        rule = self._rules.get(draft.type)
        if rule and not rule(draft.data):
            self._out.park(draft, "out-of-place")
        else:
            self._out.write(draft)

    def list_subagents(self, subagents: Iterable[Header]) -> None:
        """Add a `subagent/catalog` event, by which v4 finds it, for each child that has none."""
        for child in subagents:
            if child.id not in self._children:
                self._children.add(child.id)
                entry = {"childId": child.id, "childCreatedAt": max(child.created_at, 0)}
                # The harness allows no field here that would mark the event as ours.
                self._out.write(
                    Draft("subagent/catalog", {"version": 1, "mode": "unknown", **entry})
                )

    def _request(self, data: Json) -> bool:
        out, header = self._out, as_object(data.get("header"))
        config = as_object(header.get("config"))
        has_model = is_name(config.get("provider")) and is_name(config.get("model"))
        if self._turns.turn is None or not has_model:
            return False
        before = len(header), len(config), data.get("reason")
        tools = [tool for tool in as_list(header.get("tools")) if _is_tool(tool)]
        if len(tools) < len(as_list(header.get("tools"))):
            out.note("tool-name")
        if not is_name(config.get("reasoningEffort", "absent")):
            del config["reasoningEffort"]
        defaults = {
            name: True
            for name, value in as_object(header.get("adapterDefaults")).items()
            if value is True and name in ("reasoningEffort", "maxTokens") and name in config
        }
        is_changed = defaults != header.get("adapterDefaults", {})
        for name, value in (("system", None), ("tools", tools), ("adapterDefaults", defaults)):
            if value:
                header[name] = value
            else:
                header.pop(name, None)
        if data.get("reason") not in _REQUEST_REASONS:
            data["reason"] = "change"
        if is_changed or (
            out.version >= 3 and before != (len(header), len(config), data["reason"])
        ):
            out.note("malformed", "request/header")
        self._provider = config["provider"]
        self.tools_by_request[out.next_seq] = [tool["name"] for tool in tools]
        return True

    def _retry(self, data: Json) -> bool:
        turns = self._turns
        if turns.turn is None or data.get("provider") != self._provider:
            return False
        if (data.get("turn"), data.get("step")) != (turns.stored_turn, turns.stored_step):
            return False
        position = {"turn": turns.turn, "step": turns.last_step}
        chain = *position.values(), str(self._provider), str(data.get("policyKey"))
        known_id, attempts = self._retry_chains.get(chain, ("", 0))
        if self._out.version < 2:  # the oldest logs name no retry
            data.setdefault("retryId", known_id or self._out.made_up_id())
        id = data.get("retryId", "")
        if not is_name(id) or data.get("retry") != attempts + 1:
            return False
        if id != known_id if known_id else id in self._retry_ids:
            return False
        self._retry_ids.add(id)
        self._retry_chains[chain] = id, attempts + 1
        self._planned_retries[id, attempts + 1] = position
        data |= position
        return True

    def _retry_started(self, data: Json) -> bool:
        attempt = data.get("retry", 0)
        key = str(data.get("retryId")), attempt if is_count(attempt) else 0
        position = self._planned_retries.pop(key, None)
        data |= position or {}
        return position is not None

    def _cited_prompts(self, data: Json) -> bool:
        """Renumber the prompts that it cites. False if it cites anything else."""
        stored = data.get("messageSeqs")
        cited = [seq for seq in self._out.new_seqs(stored) if seq in self._context.prompts]
        data["messageSeqs"] = cited
        return isinstance(stored, list) and len(cited) == len(stored)

    def _title(self, data: Json) -> bool:
        is_whole = self._cited_prompts(data) and isinstance(data.get("source"), dict)
        is_chosen = as_object(data.get("source")).get("kind") == "user"
        if not is_whole or is_chosen == bool(data["messageSeqs"]):
            self._out.note("reference", "session/title")
            data |= {"messageSeqs": [], "source": {"kind": "user"}}
        return True

    def _title_request(self, data: Json) -> bool:
        match data.get("messages"):
            case [{"role": "user", "content": [{"type": "text"}]} as message]:
                mend_source(message, "user", self._out)
                is_own = message["source"]["kind"] == "dsh-session-title-llm"
                return is_own and self._cited_prompts(data) and bool(data["messageSeqs"])
        return False

    def _command(self, data: Json) -> bool:
        id = data.get("commandId", "")
        if not is_name(id) or id in self._commands:
            return False
        self._commands.add(id)
        return True

    def _command_done(self, data: Json) -> bool:
        if "sourceEventSeq" in data:
            source = self._out.new_seq(data.pop("sourceEventSeq"))
            if source is None or data.get("kind") != "success":
                self._out.note("reference", "command/done")
            else:
                data["sourceEventSeq"] = source
        return str(data.get("commandId")) in self._commands

    def _nested_call(self, data: Json) -> bool:
        id, root, parent = (data.get(name, "") for name in _NESTED_IDS)
        if self._turns.turn is None or not all(map(is_name, (id, root, parent))):
            return False
        if id in self._nested_roots or root not in (parent, self._nested_roots.get(parent)):
            return False
        self._nested_roots[id], self._open_nested[id] = root, data
        return True

    def _nested_result(self, data: Json) -> bool:
        start = self._open_nested.pop(str(data.get("subCallId")), None)
        if start is None or self._turns.turn is None:
            return False
        return all(start.get(key) == data.get(key) for key in (*_NESTED_IDS, "name", "arguments"))

    def _descriptor(self, data: Json) -> bool:
        if data.get("version") in (1, 2):
            if self._out.version < 3 or not self.is_inherited:
                self._out.note("descriptor")
            data.setdefault("mode", "continuable")
            data["version"] = DESCRIPTOR_VERSION
        self.has_descriptor |= not self.is_inherited
        return True

    def _child(self, data: Json) -> bool:
        if self.is_inherited:
            return True
        child, version = data.get("childId"), data.get("version")
        if not isinstance(child, str) or child in self._children or type(version) is not int:
            return False
        self._children.add(child)
        if version == 3:
            self._out.flaws.needs_release("0.2.2", self._out.stored_seq, "named subagents")
        if version >= 3:
            return True
        is_labelled = data.get("mode") != "continuable" or isinstance(data.get("label"), str)
        is_known = data.get("mode") in _CATALOG_MODES.get(version, ())
        return is_known and is_labelled and is_count(data.get("childCreatedAt"))

    def _delivery(self, data: Json) -> bool:
        """It says how far the log was uploaded, and counts only in the format that it names."""
        out = self._out
        if data.get("sessionFormatVersion", 0) != out.version:
            return is_count(data.get("sessionFormatVersion", 0))
        if data.get("sessionId") != self._header.id:
            if not self.is_inherited:
                return False
            if self._header.parent_session is None:
                if out.damaged:
                    return False
                out.flaws.needs_release("0.2.2", out.stored_seq, "a fork without a parent")
        if out.version < 4:
            return True
        through = out.new_seq(data.get("throughSeq"))
        if through is not None:
            data["throughSeq"] = through
        return through is not None

    def _offload(self, data: Json) -> bool:
        targets = [as_object(target) for target in as_list(data.get("targets"))]
        seqs = [self._out.new_seq(target.get("seq")) for target in targets]
        if not targets or not set(seqs) <= set(self._out.context):
            return False
        for target, seq in zip(targets, seqs, strict=True):
            target["seq"] = seq
        return True


def _is_tool(tool: object) -> bool:
    return is_name(as_object(tool).get("name"))
