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
    def is_after(rebalance):
        # An eviction dates from the arrival of the heartbeat that became a leave, before its hit.
        evicts = rebalance["cause"]["kind"] in ("evicted", "poll-interval")
        return rebalance["start_ms"] >= at_ms or (
            evicts and (rebalance["end_ms"] or at_ms) >= at_ms
        )

    return list(filter(is_after, group["rebalances"]))


def causes(rebalances):
    return [(each["cause"]["kind"], each["cause"]["member"]) for each in rebalances]


def check_named(report, name):
    (check,) = (each for each in report["checks"] if each["name"] == name)
    return check


def all_findings(report):
    """The messages of every check that has any."""
    checks = (each for each in report["checks"] if each["findings"])
    return {check["name"]: [each["message"] for each in check["findings"]] for check in checks}


def findings(report):
    """Without what librdkafka really does by chance: retry a failed commit after newer ones."""
    librdkafka = {
        (group["id"], member["name"])
        for group in report["groups"]
        for member in group["members"]
        if "rdkafka" in (member["software"] or "")
    }
    found = all_findings(report)
    backward = (
        check_named(report, "commits-advance")["findings"] if "commits-advance" in found else ()
    )
    if all((each["group"], each["member"]) in librdkafka for each in backward):
        found.pop("commits-advance", None)
    return found


def rebalances_between(group, from_ms, to_ms):
    return [each for each in group["rebalances"] if from_ms <= each["start_ms"] < to_ms]
