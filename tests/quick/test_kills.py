"""Kills that overlap, or that name a member which no kill can reach."""

import sys

from support.kafault import ROOT, kafault

MEMBER = (sys.executable, ROOT / "tests/clients/one_member.py")


def run(fake, script_path, *options):
    fake.coordinate_one_member()
    return kafault("run", "-b", fake.address, "-s", script_path, *options, "--", *MEMBER)


def test_a_member_stays_killed_until_the_last_of_its_kills_ends(fake, script):
    overlap = script("""
        local group = kf.group "g"
        group:await_stable()
        local member = group:member "c0"
        local first = kf.rule { kill = "silence", member = member }
        local second = kf.rule { kill = "silence", member = member, optional = true }
        first:await_hit()
        second:remove()
        kf.expect(member.killed_by == first.id, "the first kill still holds")
        kf.rule { kill = "silence", member = member, optional = true }
        member:revive()
        kf.expect(member.killed_by == nil, "revive ends them all")
        kf.log "both held"
    """)
    assert "both held" in run(fake, overlap, "--stop-after-script").stderr


def test_the_end_of_a_second_kill_does_not_blame_a_member_that_the_first_cuts_off(recording):
    _, c1 = recording.group(partitions=2).join("c0", "c1")
    c1.kill("silence")
    recording.fault(c1, kill="silence").end()
    recording.wait(30_000)
    assert [each for check in recording.report()["checks"] for each in check["findings"]] == []


def test_a_rule_cannot_kill_a_member_that_bypasses_the_proxy(fake, script):
    members = [{"MemberId": "m"}, {"MemberId": "other"}]
    fake.answers["JoinGroup"] = lambda _: {
        "Leader": "m",
        "MemberId": "m",
        "Members": members,
        "GenerationId": 1,
    }
    kill = script("""
        local group = kf.group "g"
        kf.rule { kill = "evict", member = kf.await(function() return group:member "other" end) }
    """)
    result = kafault("run", "-b", fake.address, "--dry-run", "-s", kill, "--", *MEMBER)
    assert result.returncode == 2
    assert "does not come through this proxy, so it cannot be killed" in result.stderr
