"""The queues of waiting input. What is left in one is sent to the model on the next resume."""

from collections.abc import Iterator

from ...log.model import Json
from .messages import mend_message
from .output import MADE_UP, Draft, Output, is_count


class Queues:
    def __init__(self, out: Output) -> None:
        self._out = out
        self._queues: dict[str, list[Json]] = {"next-turn": [], "next-step": []}
        self._taken: dict[str, Json] = {}
        """By id, what left a queue in this turn and is not yet logged as a message."""
        self._turn_has_input = False

    def splice(self, draft: Draft, *, has_surrogates: bool) -> None:
        data, out = draft.data, self._out
        queue = self._queues.get(str(data.get("target")))
        start, removed = data.get("start"), data.get("removedCount", 0)
        inserted = data.get("inserted")
        is_whole = isinstance(inserted, list) and all(isinstance(one, dict) for one in inserted)
        if queue is None or not (is_whole and is_count(start) and is_count(removed)):
            out.park(draft, "inbox")
            return
        for index, message in enumerate(inserted):
            message.setdefault("id", f"{out.made_up_id()}-{index}")
            mend_message(message, "user", out, has_surrogates=has_surrogates)
        if start + removed > len(queue):
            if not inserted:
                out.park(draft, "inbox")
                return
            out.note("inbox")
            start, removed = len(queue), 0
            data |= {"start": start, "removedCount": removed}
        leaving = queue[start : start + removed]
        waiting = {one["id"] for one in self._waiting()} - {one["id"] for one in leaving}
        ids = {one["id"] for one in inserted}
        if len(ids) < len(inserted) or ids & waiting:
            out.park(draft, "inbox")
            return
        if "outcome" not in data and not inserted:
            self._taken |= {one["id"]: one for one in leaving}
        queue[start : start + removed] = inserted
        out.write(draft)

    def start_turn(self) -> None:
        self._taken, self._turn_has_input = {}, False

    def deliver(self, message: Json) -> None:
        """Note a delivered message. If damage left it queued, take it out, or it is sent again."""
        self._turn_has_input = True
        self._taken.pop(message["id"], None)
        for target, queue in self._queues.items():
            for index, queued in enumerate(queue):
                if queued["id"] == message["id"] and self._out.damaged:
                    self._remove(target, index)
                    return

    def lost_messages(self) -> Iterator[Draft]:
        """Before a reply: the input that it answers, where only the queue's copy is left."""
        if not self._out.damaged:
            return
        if not (self._turn_has_input or self._taken) and self._queues["next-turn"]:
            first = self._remove("next-turn", 0)
            self._taken[first["id"]] = first
        taken, self._taken, self._turn_has_input = self._taken, {}, True
        for message in taken.values():
            yield Draft("user/message", message | MADE_UP, op="append")

    def _waiting(self) -> Iterator[Json]:
        return (message for queue in self._queues.values() for message in queue)

    def _remove(self, target: str, index: int) -> Json:
        splice = {"target": target, "start": index, "removedCount": 1, "inserted": []}
        self._out.make_up("agent/inbox/spliced", splice)
        return self._queues[target].pop(index)
