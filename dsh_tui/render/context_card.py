"""One quiet line for what the harness tells the model beside the conversation."""

from ..core.language import tr
from ..core.log.model import Event
from ..core.log.tools import as_text
from ..core.transcript.items import Item
from .attachment_parts import attachment_parts
from .cards import Card, Part
from .message_cards import message_of, source_name
from .values import fields_of

_SETTINGS_SPELLED_OUT = 2


def context_card(item: Item) -> Card:
    names, parts, settings = [], [], {}
    for event in item.events:
        if setting := _setting(event):
            settings[event.type] = setting
            continue
        message = message_of(event)
        is_system = event.type == "system/message"
        names.append(name := tr("system prompt") if is_system else source_name(message.source))
        parts += [Part("text", name, style="bold"), Part("text", message.text(), style="muted")]
        parts += attachment_parts(message.content)
    if settings:
        listing = "\n".join(settings.values())
        parts[:0] = [
            Part("text", tr("settings"), style="bold"),
            Part("text", listing, style="muted"),
        ]
        is_short = len(settings) <= _SETTINGS_SPELLED_OUT
        names = [name for name in names if name != tr("directory")]  # a setting says which
        names[:0] = settings.values() if is_short else [tr("settings")]
    return Card("aside", tr("context"), " · ".join(dict.fromkeys(names)), parts)


def _setting(event: Event) -> str | None:
    if event.type.endswith("/message"):
        return None
    values = list(fields_of(event.data).values())[: 2 if event.type == "model/selection" else 1]
    value = " ".join(
        tr("on") if one is True else tr("off") if one is False else as_text(one) for one in values
    )
    return {
        "agent-preset/selected": tr("agent {value}", value=value),
        "approval/policy": tr("approval {value}", value=value),
        "model/selection": tr("model {value}", value=value),
        "permission/preset": tr("permissions {value}", value=value),
        "plan/mode": tr("plan mode {value}", value=value),
        "sandbox/mode": tr("sandbox {value}", value=value),
        "team/mode": tr("teams {value}", value=value),
    }.get(event.type, tr("directory {value}", value=value))
