"""Input that was queued for the agent and has not been delivered."""

from msgspec import Struct, field

from .payloads import InboxSplice, Message


class Queued(Struct, array_like=True, gc=False):
    seq: int
    """The splice that queued it."""
    message: Message


class Inbox(Struct, omit_defaults=True):
    queues: dict[str, list[Queued]] = field(default_factory=dict)
    taken: list[Queued] = field(default_factory=list)
    """Left a queue and has not been logged as a message: cancelled, or lost in a crash."""

    def splice(self, seq: int, splice: InboxSplice) -> None:
        queue = self.queues.setdefault(splice.target, [])
        stretch = slice(splice.start, splice.start + splice.removed_count)
        self.taken += queue[stretch]
        queue[stretch] = [Queued(seq, message) for message in splice.inserted]
        for message in splice.inserted:
            self.deliver(message)  # edited, or moved from one queue to the other

    def deliver(self, message: Message) -> None:
        if self.taken:
            self.taken = [one for one in self.taken if one.message.id != message.id]

    def undelivered_prompts(self) -> list[Queued]:
        waiting = self.taken + [one for queue in self.queues.values() for one in queue]
        return sorted((one for one in waiting if one.message.is_prompt), key=lambda one: one.seq)
