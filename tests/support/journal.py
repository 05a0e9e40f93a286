"""What a test did to a group and what its consumers then said, to hold a report to."""

import dataclasses

from support.clients import await_reading
from support.reports import causes, owned_by, rebalances_between
from support.waiting import now_ms


@dataclasses.dataclass
class Step:
    from_ms: int
    to_ms: int
    owned: dict  # by the consumers' names, from their own callbacks

    def rebalances(self, group):
        return rebalances_between(group, self.from_ms, self.to_ms)

    def causes(self, group):
        return causes(self.rebalances(group))

    def reported_ownership(self, group):
        held = {
            each["name"]: owned_by(group, each["name"], self.to_ms) for each in group["members"]
        }
        return {name: partitions for name, partitions in held.items() if partitions}


class Journal:
    def __init__(self, remote, partitions=6):
        self.remote = remote
        self.partitions = partitions
        self.steps = []
        self.last_ms = now_ms()

    def observe(self, members):
        await_reading(members, self.partitions, after_ms=now_ms())
        return {each.name: each.owned() for each in members}

    def settle(self, *members):
        """Ends a step once these consumers, and no others, read all the partitions."""
        owned, again = None, self.observe_when_stable(members)
        # Callbacks come after their assignments, so one look may be too early.
        while owned != again:
            owned, to_ms = again, now_ms()
            again = self.observe_when_stable(members)
        self.steps.append(Step(self.last_ms, to_ms, owned))
        self.last_ms = to_ms
        return self.steps[-1]

    def observe_when_stable(self, members):
        self.remote.await_stable(len(members))
        return self.observe(members)

    def assert_ownership_matches(self, group):
        assert self.steps
        for step in self.steps:
            assert step.reported_ownership(group) == step.owned
