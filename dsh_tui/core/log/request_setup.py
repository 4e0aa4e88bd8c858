"""The large parts of a `request/header`, which only a few questions need."""

from typing import Any

from .model import Event
from .payloads import Payload
from .versions import decode_as


class RequestSetup(Payload):
    """What each request sends ahead of the messages, as it was logged."""

    config: Any = None
    system: str = ""
    """From v3 on, the system prompt is a message instead."""
    tools: Any = None


class _Logged(Payload):
    header: RequestSetup | None = None


def setup_of(header: Event) -> RequestSetup:
    return decode_as(header.raw, _Logged).header or RequestSetup()
