"""Outages and cuts, where one broker and single calls will do."""

import pytest

from support.wire import Wire, is_refused


def test_an_outage_for_one_client_spares_the_others(serve, fake):
    through = serve("-b", fake.address, "-f", "outage=all member=c0")
    assert [is_refused(through.bootstrap, name) for name in ("c0", "c1")] == [True, False]


@pytest.mark.parametrize("direction", ["requests", "responses"])
def test_a_client_that_gives_up_during_a_cut_loses_what_was_kept_back(serve, fake, direction):
    through = serve("-b", fake.address, "-f", f"cut={direction}")
    with Wire(through.bootstrap) as wire:
        wire.send("Heartbeat", 0)
        wire.socket.shutdown(1)
        assert wire.is_closed()
    assert (fake.requests[-1].api == "Heartbeat") == (direction == "responses")
