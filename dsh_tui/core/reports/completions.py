"""The values that a field of a search can take, for completing it as it is typed."""

from collections import Counter

from ..cancel import Cancel
from ..log.paths import last_part
from ..query.service import SessionQuery
from ..search.fields import CHOICES

_TIMES = ("today", "yesterday", "1h", "1d", "1w", "2w", "30d")


def field_values(query: SessionQuery, name: str, cancel: Cancel) -> list[str]:
    """The likeliest first."""
    if name in ("since", "until"):
        return list(_TIMES)
    if name == "project":
        newest_first = sorted(query.sessions(), key=lambda info: -info.updated_at)
        return list(dict.fromkeys(info.project for info in newest_first if info.project))
    if name == "tool":
        return query.read_facts(lambda facts: facts.tools(), wait=False, cancel=cancel)
    if name == "file":
        paths = query.read_facts(lambda facts: list(facts.paths()), wait=False, cancel=cancel)
        return [name for name, _ in Counter(map(last_part, paths)).most_common()]
    return list(CHOICES.get(name, ()))
