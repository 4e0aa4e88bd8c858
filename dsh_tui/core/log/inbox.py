"""Input that was queued for the agent and has not been delivered."""

from itertools import chain

from msgspec import Struct, field

from .payloads import InboxSplice, Message


class Queued(Struct, array_like=True, gc=False):
    seq: int
    """The splice that queued it."""
    message: Message


class Inbox(Struct, omit_defaults=True):
    queues: dict[str, list[Queued]] = field(default_factory=dict)
    taken: dict[str, list[Queued]] = field(default_factory=dict)
    """By message id, what left a queue and was never logged: cancelled, or lost in a crash."""

    def splice(self, seq: int, splice: InboxSplice) -> None:
        queue = self.queues.setdefault(splice.target, [])
        stretch = slice(splice.start, splice.start + splice.removed_count)
        for one in queue[stretch]:
            self.taken.setdefault(one.message.id, []).append(one)
        queue[stretch] = [Queued(seq, message) for message in splice.inserted]
        for message in splice.inserted:
            self.deliver(message)  # edited, or moved from one queue to the other

    def deliver(self, message: Message) -> None:
        self.taken.pop(message.id, None)

    def undelivered_prompts(self) -> list[Queued]:
        waiting = chain(*self.taken.values(), *self.queues.values())
        return sorted((one for one in waiting if one.message.is_prompt), key=lambda one: one.seq)
