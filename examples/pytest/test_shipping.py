import sys
from pathlib import Path

SERVICE = [sys.executable, Path(__file__).with_name("shipping.py"), "{topic}", "{group}"]


def test_no_order_is_lost_when_a_shipper_crashes(kafault):
    kafault.feed(sink="stdout")
    kafault.start(SERVICE, instances=2)
    kafault.await_stable(members=2)
    kafault.await_handled()
    kafault.crash(after="OffsetCommit")
    kafault.await_stable(members=1)
