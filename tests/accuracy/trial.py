"""One seeded series of joins, leaves, kills and delays, and how truly the report tells it."""

import collections
import itertools
import random

from support.journal import Journal
from support.reports import findings, only_group

FEWEST_MEMBERS, MOST_MEMBERS = 2, 4
EXPELLING_DELAY = "12s"
RETURN_WITHIN = "30s"


class Trial:
    def __init__(self, remote, fleet, seed):
        self.remote, self.fleet = remote, fleet
        self.chance = random.Random(seed)
        self.journal = Journal(remote)
        self.names = (f"c{number}" for number in itertools.count())
        self.members = []
        self.lost = []  # by their client's own bug
        self.truths = []  # each step, with the causes of its rebalances: the first, then any others

    def settle(self, *causes):
        self.truths.append((self.journal.settle(*self.members), causes))

    def take_one(self):
        return self.members.pop(self.chance.randrange(len(self.members)))

    def join(self):
        self.members.append(self.fleet.start(next(self.names)))
        self.settle(("joined", self.members[-1].name))

    def leave(self):
        leaver = self.take_one()
        leaver.stop()
        self.settle(("left", leaver.name))

    def kill(self):
        victim = self.take_one()
        mode = self.chance.choice(["disconnect", "silence", "evict"])
        self.remote.kill(victim.name, mode)
        self.settle(("evicted" if mode == "evict" else "session-expired", victim.name))
        self.remote.revive()
        self.remote.run(f'victim:await_return {{ within = "{RETURN_WITHIN}", optional = true }}')
        if self.remote.holds("victim.member_id"):
            self.members.append(victim)
            self.settle(("joined", victim.name))
        else:
            self.lost.append(victim.name)
            self.join()

    def delay_past_the_session(self):
        name = self.chance.choice(self.members).name
        self.remote.run(f"""
            local victim = group:member("{name}")
            local rule = kf.rule {{ api = "heartbeat,OffsetCommit", member = victim,
                                    delay = "{EXPELLING_DELAY}" }}
            group:await_rebalance {{ within = "60s" }}
            rule:remove()
            victim:await_return {{ within = "60s" }}
        """)
        self.settle(("session-expired", name), ("joined", name))

    def delay_a_rebalance(self):
        side = self.chance.choice(["request", "response"])
        self.remote.run(f"""
            slow = kf.rule {{ api = "JoinGroup,SyncGroup,OffsetFetch,heartbeat", on = "{side}",
                             member = "{self.chance.choice(self.members).name}", optional = true,
                             delay = "{self.chance.randrange(50, 250)}ms" }}
        """)
        self.change_size()
        self.remote.run("slow:remove()")

    def change_size(self):
        can = [self.join] * (len(self.members) < MOST_MEMBERS)
        can += [self.leave] * (len(self.members) > FEWEST_MEMBERS)
        self.chance.choice(can)()

    def run(self, steps):
        for _ in range(FEWEST_MEMBERS):
            self.join()
        moves = [self.change_size, self.kill, self.delay_a_rebalance, self.delay_past_the_session]
        while len(self.truths) < steps:
            self.chance.choices(moves, weights=[4, 3, 2, 1])[0]()
        return self.score(self.remote.stop())

    def score(self, report):
        """Returns the counts, and a line for everything that was not right."""
        group = only_group(report)
        counts, flaws = collections.Counter(), [f"{each} never came back" for each in self.lost]
        for step, truth in self.truths:
            counts["steps"] += 1
            if step.reported_ownership(group) == step.owned:
                counts["ownership equal"] += 1
            else:
                flaws.append(f"at {step.to_ms}: {step.reported_ownership(group)} for {step.owned}")
            for index, cause in enumerate(step.causes(group) or [("missed", None)]):
                is_right = cause in (truth if index else truth[:1])
                grade = "right" if is_right else "unknown" if cause[0] == "unknown" else "wrong"
                counts["rebalances"] += 1
                counts[f"cause {grade}"] += 1
                if not is_right:
                    flaws.append(f"from {step.from_ms}: {cause} for {truth}")
        counts["failed checks"] = sum(each["verdict"] == "fail" for each in report["checks"])
        for name, messages in findings(report, self.remote.proxy.recording).items():
            # The trial is itself a storm of rebalances.
            if name != "no-storm":
                counts["warnings"] += len(messages)
                flaws += [f"{name}: {each}" for each in messages]
        return counts, flaws
