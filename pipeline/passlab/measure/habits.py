"""What a subject's runs show of it: whether it works in parallel, and whether it can take turns."""

from passlab.measure.launcher import Outcome
from passlab.model.runs import Limits

# A run has waited if it gave up the core and lost this share of its time. Any may, now and then.
_IDLE_SHARE = 0.001
_FEWEST_WAITING = 3
_WAITING_SHARE = 0.15


class Habits:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._runs = self._waiting = 0
        self.parallel = False
        self.unfit = ""  # why it must run alone

    def observe(self, outcome: Outcome) -> None:
        self.parallel |= outcome.parallel
        self._runs += 1
        idle_s = outcome.wall_s - outcome.cpu_s
        self._waiting += outcome.waits > 0 and idle_s > _IDLE_SHARE * outcome.wall_s
        if self.unfit:
            return
        if outcome.company:
            self.unfit = "it has threads or children"
        elif self._waiting >= max(_FEWEST_WAITING, _WAITING_SHARE * self._runs):
            self.unfit = "it sleeps or waits"
        elif 2 * outcome.max_rss_bytes > self._limits.memory_bytes:
            self.unfit = "two at once would pass its memory limit"
