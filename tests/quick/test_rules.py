"""Rule keys whose effect shows without a real broker."""

import select

from support.waiting import until
from support.wire import Wire


def test_a_stall_without_an_end_keeps_the_connection_open(serve, fake):
    through = serve("-b", fake.address, "-f", "api=Heartbeat drop=stall times=1")
    with Wire(through.bootstrap) as stalled, Wire(through.bootstrap) as other:
        stalled.call("ApiVersions", 0)
        stalled.send("Heartbeat", 0, GroupId="stalled")
        stalled.send("ListGroups", 0)
        other.call("SyncGroup", 0)
        other.call("Heartbeat", 0, GroupId="passes")
        until(lambda: fake.requests[-1].api == "Heartbeat", "the second heartbeat")
        assert [
            each.fields.get("GroupId")
            for each in fake.requests
            if each.api in ("Heartbeat", "ListGroups")
        ] == ["passes"]
        assert not select.select([stalled.socket], [], [], 0)[0]
