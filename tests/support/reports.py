"""Reading the JSON report."""

import json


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


def all_findings(report):
    """The messages of every check that has any."""
    checks = (each for each in report["checks"] if each["findings"])
    return {check["name"]: [each["message"] for each in check["findings"]] for check in checks}


def findings(report, recording=None):
    """All but those of the zoo's confluent-kafka/commits-out-of-order, which any cut-off can bring.

    Give the recording, since the report alone shows only whether that bug was possible.
    """
    found = all_findings(report)
    if "commits-advance" in found:
        lines = recording and list(map(json.loads, recording.read_text().splitlines()))
        found["commits-advance"] = [
            each["message"]
            for each in check_named(report, "commits-advance")["findings"]
            if not is_librdkafka_retry(each, report, lines)
        ]
    return {name: messages for name, messages in found.items() if messages}


def assert_passes(report, recording=None):
    """Nothing fails the run but the commits that `findings` knows librdkafka to send late."""
    assert set(report["reasons"]) <= {"the check commits-advance failed"}
    assert "commits-advance" not in findings(report, recording)
    assert report["verdict"] == ("fail" if report["reasons"] else "pass")


def is_librdkafka_retry(finding, report, lines):
    (group,) = (each for each in report["groups"] if each["id"] == finding["group"])
    member = member_named(group, finding["member"])
    if "rdkafka" not in (member["software"] or ""):
        return False
    if lines:
        return goes_back(finding, member, lines) and was_held_back(finding, member, lines)
    return bool(
        any(each["hits"] and each["first_hit_ms"] < finding["at_ms"] for each in report["faults"])
        or len(group["coordinators"]) > 1
        or any(each["kind"] == "started-mid-life" for each in group["unseen"])
        or member["protocol"] == "consumer"  # any rebalance can bring a STALE_MEMBER_EPOCH
    )


def goes_back(finding, member, lines):
    """Both commits are the member's and were accepted, and the later has the lower offset."""
    calls = [lines[each["line"] - 1] for each in finding["events"]]
    first, second = (
        partition["CommittedOffset"]
        for call in calls
        for topic in call["request"]["Topics"]
        for partition in topic["Partitions"]
        if partition["PartitionIndex"] == finding["partition"]
    )
    return (
        second < first
        and finding["events"][0]["line"] < finding["events"][1]["line"]
        and all("response" in each and "error" not in each for each in calls)
        and all(each["request"]["MemberId"] in member["member_ids"] for each in calls)
    )


def was_held_back(finding, member, lines):
    """The same offsets were refused before, or the member has lost its coordinator's connection.

    Commits that queue in the client while it reconnects have never been on the wire.
    """
    *earlier, stale = (
        each
        for each in lines[: finding["events"][1]["line"]]
        if each.get("request", {}).get("MemberId") in member["member_ids"]
    )
    return any(
        each["connection"] != stale["connection"]
        or ("error" in each and each["request"].get("Topics") == stale["request"]["Topics"])
        for each in earlier
    )


def rebalances_between(group, from_ms, to_ms):
    return [each for each in group["rebalances"] if from_ms <= each["start_ms"] < to_ms]


def outcomes(recording, *options):
    """For each check that does not pass, what it found, or why it was skipped.

    A warning is marked as one, and is given without the explanation that it ends with.
    """

    def words(finding):
        message = finding["message"]
        return message if finding["certain"] else "warn: " + message.partition("; ")[0]

    return {
        check["name"]: sorted(map(words, check["findings"])) or check["reason"]
        for check in recording.report(*options)["checks"]
        if check["verdict"] != "pass"
    }
