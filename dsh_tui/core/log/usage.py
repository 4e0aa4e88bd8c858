"""Token totals."""

from msgspec import Struct, field

from .payloads import Attempt, Reply, Usage


class UsageTally(Struct, omit_defaults=True):
    """Sums usage samples. A sample replaces the one before it if both are of one step."""

    settled: Usage = field(default_factory=Usage)
    latest: Usage = field(default_factory=Usage)
    latest_step: tuple[int, int] | None = None

    @property
    def total(self) -> Usage:
        return self.settled + self.latest

    def add(self, sample: Attempt | Reply) -> None:
        if sample.usage is None:
            return
        step = (sample.turn, sample.step)
        if step != self.latest_step:
            self.settled += self.latest
        self.latest, self.latest_step = sample.usage, step

    def keep_latest(self) -> None:
        """Let the next sample add to the latest, even within its step."""
        self.latest_step = None
