"""Reading the JSON report."""


def only_group(report):
    (group,) = report["groups"]
    return group


def member_named(group, name):
    (member,) = (each for each in group["members"] if each["name"] == name)
    return member


def owned_by(group, name, at_ms=None):
    """At a time, or at the end."""

    def covers(span):
        if at_ms is None:
            return span["to_ms"] is None
        return span["from_ms"] <= at_ms and (span["to_ms"] is None or at_ms < span["to_ms"])

    return {
        span["partition"] for span in group["ownership"] if span["member"] == name and covers(span)
    }


def fault_began_ms(report):
    return min(fault["first_hit_ms"] for fault in report["faults"] if fault["hits"])


def rebalances_after(group, at_ms):
    return [each for each in group["rebalances"] if each["start_ms"] >= at_ms]


def causes(rebalances):
    return [(each["cause"]["kind"], each["cause"]["member"]) for each in rebalances]


def check_named(report, name):
    (check,) = (each for each in report["checks"] if each["name"] == name)
    return check


def findings(report):
    """The messages of every check that has any."""
    checks = (each for each in report["checks"] if each["findings"])
    return {check["name"]: [each["message"] for each in check["findings"]] for check in checks}


def rebalances_between(group, from_ms, to_ms):
    return [each for each in group["rebalances"] if from_ms <= each["start_ms"] < to_ms]
