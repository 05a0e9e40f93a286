"""`when` and `edit` on decoded messages, and `client_rack`, judged by the bytes on both sides."""

import random

import pytest

from support import codec
from support.codec import Layout
from support.consumer_protocol import join_fields, subscription
from support.random_messages import random_struct
from support.wire import Wire, call


def forwarded_subscriptions(fake):
    return [each["Metadata"] for each in fake.requests[-1].fields["Protocols"]]


def test_a_script_reads_and_writes_back_every_field_of_every_api(serve, fake, script):
    secret = ("SaslAuthenticate", "DelegationToken", "AlterUserScram", "AlterConfigs", "Envelope")
    apis = [api for api in codec.api_names() if not any(part in api for part in secret)]
    # The proxy rewrites these itself, or reads on in another way after them.
    own_responses = {"ApiVersions", "Metadata", "DescribeCluster", "FindCoordinator", "Produce"}
    own_responses |= {"Fetch", "ShareFetch", "ShareAcknowledge"}
    path = script(f"""
        local function rewrite(view)
            for key, value in pairs(view) do
                if type(value) == "userdata" then rewrite(value) end
                if not tostring(key):find "Records$" or type(value) ~= "number" then
                    view[key] = value
                end
            end
        end
        for _, side in ipairs {{ "request", "response" }} do
            kf.rule {{ api = "{",".join(apis)}", on = side, edit = rewrite }}
        end
    """)
    through = serve("-b", fake.address, "-s", path)
    chance = random.Random(6)
    calls = 0
    for api in apis:
        for version in codec.releases_by_version(api):
            asked, answer = (
                random_struct(layout, layout.schema, chance)
                for layout in (Layout(api, version, side) for side in ("request", "response"))
            )
            asked |= {"Acks": 1}
            answer = {} if api in own_responses else answer
            fake.answers[api] = lambda _, answer=answer: answer
            with Wire(through.bootstrap) as wire:
                wire.send(api, version, **asked)
                body = wire.receive_bytes()
            assert fake.requests[-1].payload.endswith(Layout(api, version, "request").encode(asked))
            assert body == Layout(api, version, "response").encode(answer), (api, version)
            calls += 1
    report = through.stop()
    assert [fault["hits"] for fault in report["faults"]] == [calls, calls], report["reasons"]


def test_when_is_a_match_key_and_sees_who_asked(serve, fake, script):
    path = script("""
        kf.rule { api = "Heartbeat", error = "NOT_COORDINATOR", skip = 1, times = 1,
            when = function(request) return request.GenerationId > 5 end }
        kf.rule { api = "Heartbeat", on = "response", error = "ILLEGAL_GENERATION",
            when = function(response, call)
                kf.log(call.api, call.version, call.broker, call.client_id, call.group.id)
                return response.ErrorCode == 0 and call.request.MemberId == "old"
            end }
    """)
    with Wire((through := serve("-b", fake.address, "-s", path)).bootstrap, "me") as wire:
        codes = [
            wire.call("Heartbeat", 3, GroupId="g", GenerationId=n, MemberId=name)["ErrorCode"]
            for n, name in [(1, ""), (6, ""), (2, ""), (7, ""), (8, ""), (8, "old")]
        ]
    assert codes == [0, 0, 0, 16, 0, 22]
    through.await_line("Heartbeat 3 1 me g")


def test_subscriptions_are_tables_and_keep_what_was_not_changed(serve, fake, script):
    path = script("""
        kf.rule { api = "JoinGroup", edit = function(request)
            for _, protocol in ipairs(request.Protocols) do
                local wanted = protocol.Metadata
                if type(wanted) == "string" then
                    protocol.Metadata = wanted .. "!"
                elseif wanted.Topics[1] == "grow" then
                    table.insert(wanted.Topics, wanted.UserData)
                elseif wanted.Topics[1] == "own" then
                    wanted.OwnedPartitions[1] = { Topic = "own", Partitions = { 4, 2 } }
                elseif wanted.Topics[1] == "raw" then
                    protocol.Metadata = "bytes"
                else
                    wanted.RackId = wanted.RackId
                end
            end
        end }
    """)
    ends_early = b"\0\1" + subscription(0, ["same"])[2:]
    cases = {
        subscription(9, ["grow"], {"a": [1]}, 7, "az", b"tail"): subscription(
            9, ["grow", "ud"], {"a": [1]}, 7, "az", b"tail"
        ),
        subscription(0, ["grow"]): subscription(0, ["grow", "ud"]),
        subscription(0, ["own"]): subscription(1, ["own"], {"own": [4, 2]}),
        subscription(2, ["raw"]): b"bytes",
        ends_early: ends_early,
        b"\0\0junk": b"\0\0junk!",
    }
    through = serve("-b", fake.address, "-s", path)
    for version in (0, 9):
        call(through.bootstrap, "JoinGroup", version, **join_fields(*cases))
        assert forwarded_subscriptions(fake) == list(cases.values())
    other = join_fields(subscription(0, ["grow"]), protocol_type="connect", group="workers")
    call(through.bootstrap, "JoinGroup", 9, **other)
    assert forwarded_subscriptions(fake) == [subscription(0, ["grow"]) + b"!"]


@pytest.mark.parametrize(
    ("key", "body", "complaint"),
    [
        ("edit", "m.Protocols[1].Metadata.Rack = 'x'", "has: Topics, UserData, OwnedPartitions"),
        ("edit", "m.Protocols[1].Metadata.Topics = { 1 }", "Topics takes a string"),
        ("edit", "m.Protocols[1].Metadata = 7", "takes a table, not a number; Consumer"),
        ("edit", "m.Protocols = { Name = 'x' }", "Protocols takes a list"),
        ("edit", "m.Protocols = 'x'", "each of Protocols has: Name, Metadata"),
        ("edit", "m.Reason = 'x'", "not in version 5, where JoinGroupRequest has: GroupId,"),
        ("edit", "m.GroupId = 'half' error 'way'", "way"),
        ("edit", "call.request.GroupId = 'x'", "read-only"),
        ("edit", "coroutine.yield()", "cannot yield"),
        ("edit", "local s = ('x'):rep(30000) while true do m.GroupId = s end", "64 MiB"),
        ("edit", "local p = m.Protocols[1].Metadata m.Protocols = {} return p.Topics", "removed"),
        ("when", "m.Protocols[1].Metadata.RackId = 'x'", "read-only"),
        ("when", "table.remove(m.Protocols)", "read-only"),
        ("when", "kf.sleep '1s'", "a when function"),
    ],
)
def test_a_mistake_names_what_is_valid_and_leaves_the_message_alone(
    serve, fake, script, key, body, complaint
):
    path = script(f"kf.rule {{ api = 'JoinGroup', {key} = function(m, call) {body} end }}")
    through = serve("-b", fake.address, "-s", path)
    with Wire(through.bootstrap) as wire:
        frame = wire.frame("JoinGroup", 5, **join_fields(subscription(3, ["t"])))
        wire.socket.sendall(frame)
        wire.receive()
    assert fake.requests[-1].payload == frame[4:]
    (reason, *_) = through.stop()["reasons"]
    assert "script.lua:2: " in reason
    assert complaint in reason


@pytest.mark.parametrize(("rack", "sent"), [("az-9", "az-9"), ("null", None)])
def test_client_rack_reaches_every_place_that_carries_one(serve, fake, rack, sent):
    through = serve("-b", fake.address, "-f", f"client_rack={rack} member=me")
    carriers = {"Fetch": 11, "ConsumerGroupHeartbeat": 1}
    carriers |= {"ShareGroupHeartbeat": 1, "StreamsGroupHeartbeat": 0}
    with Wire(through.bootstrap, "me") as wire, Wire(through.bootstrap, "other") as other:
        for api, version in carriers.items():
            wire.call(api, version, GroupId=api, RackId="true")
            assert fake.requests[-1].fields["RackId"] == (sent or "" if api == "Fetch" else sent)
            other.call(api, version, GroupId=api, RackId="true")
            assert fake.requests[-1].fields["RackId"] == "true"
        old = subscription(0, ["t"])
        wire.call("JoinGroup", 5, **join_fields(subscription(3, ["t"], rack="true"), old))
        changed = subscription(3, ["t"], rack=sent)
        assert forwarded_subscriptions(fake) == [changed, changed if sent else old]
        wire.call("Fetch", 10)
        wire.call("JoinGroup", 5, **join_fields(old, protocol_type="connect", group="workers"))
        assert forwarded_subscriptions(fake) == [old]
    assert through.stop()["faults"][0]["hits"] == 5
