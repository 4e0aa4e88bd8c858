"""Made-up spending, and a second opinion on it that uses none of the product's code."""

from datetime import UTC, datetime
from pathlib import Path

from dsh_tui.core.config import config_path

FLASH = ("deepseek-official", "deepseek-v4-flash")
PRO = ("deepseek-official", "deepseek-v4-pro")
OTHER = ("elsewhere", "big-model")
KEYS = {
    "input": "inputTokens",
    "cacheRead": "cacheReadTokens",
    "cacheWrite": "cacheWriteTokens",
    "output": "outputTokens",
}


def utc(text):
    return round(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() * 1000)


def configure(text):
    path = Path(config_path())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def bill(session, route=FLASH, **tokens):
    """Add a reply that used these tokens, named as in `KEYS`."""
    data = session.reply("Done.").events[-1]["data"]
    data["message"]["source"] = {"kind": "model", "provider": route[0], "model": route[1]}
    data["usage"] = {KEYS[name]: count for name, count in tokens.items()}
    return session


def spend(session, time, route=FLASH, prompt="Go on", **tokens):
    """Add a turn whose one request is logged at this time."""
    session.time = time - 2000
    return bill(session.begin(prompt), route, **tokens).end()


def dollars(time, provider, model, usage):
    """None if the price is not known."""
    when = datetime.fromtimestamp(time / 1000, UTC)
    stamp, price = when.isoformat(), None
    if model == "deepseek-v4-pro":
        price = (0.022, 0.66, 1.98) if stamp >= "2026-08-16T16" else (0.003625, 0.435, 0.87)
    elif model in ("deepseek-v4-flash", "deepseek-v4-flash-vision-exp", "deepseek-flash"):
        if stamp >= "2026-09-10":
            price = 0.003, 0.15, 0.6
        elif stamp >= "2026-08-16T16":
            price = None if model == "deepseek-flash" else (0.007, 0.22, 0.66)
        elif model == "deepseek-v4-flash":
            price = 0.0028, 0.14, 0.28
    if price is None or provider not in ("deepseek", "deepseek-official"):
        return None
    missed, hit, written, output = (usage.get(key) or 0 for key in KEYS.values())
    cost = (hit * price[0] + (missed + written) * price[1] + output * price[2]) / 1e6
    is_day_off = stamp >= "2026-08-22T16" and when.weekday() > 4
    is_peak = stamp >= "2026-08-16T16" and when.hour in (1, 2, 3, 6, 7, 8, 9) and not is_day_off
    return 2 * cost if is_peak else cost


def own_requests(header, events):
    """(time, provider, model, usage) for each request that a session made itself."""
    cut = header.get("seedLength") or 0
    for event in events:
        if event["type"] == "session/end-seed" and event["data"].get("inherited"):
            cut = event["seq"]
    found, route, retries = {}, {}, 0
    for event in events:
        kind, data, source = event["type"], event["data"], route
        usage, identity = None, event["seq"]
        if kind == "request/header":
            route = data["header"].get("config", {})
        elif kind == "llm/retry-started":
            retries += 1
        elif kind == "compaction/summary":
            usage, source = data.get("usage"), route | data
        elif kind in ("assistant/message", "assistant/attempt", "assistant/chunk"):
            chunks = [one.get("chunk", {}) for one in (*data.get("stream", ()), data)]
            streamed = [chunk["usage"] for chunk in chunks if chunk.get("type") == "usage"]
            usage = data.get("usage") or (streamed[-1] if streamed else None)
            source = route | data.get("provenance", {}) | data.get("message", {}).get("source", {})
            if header["version"] < 2:
                identity = data["turn"], data["step"], retries
        if usage and event["seq"] >= cut:
            state = source.get("replayState", {})
            model = state.get("response", state).get("responseModel") or source.get("model")
            found[identity] = event["time"], source.get("provider"), model, usage
    return list(found.values())


def added_up(requests):
    """In the keys of `usage --json`."""
    total = dict.fromkeys([*KEYS, "requests", "cost", "unpricedTokens"], 0)
    for request in requests:
        tokens = {name: request[3].get(key) or 0 for name, key in KEYS.items()}
        for name, count in tokens.items():
            total[name] += count
        cost = dollars(*request)
        total["requests"] += 1
        total["cost"] += cost or 0
        total["unpricedTokens"] += sum(tokens.values()) if cost is None else 0
    return total


def total_of(records):
    return {key: sum(record[key] or 0 for record in records) for key in added_up([])}
