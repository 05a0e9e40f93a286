"""Types for tests that use the `kafault` fixture."""

from kafault.control import KafaultError
from kafault.experiment import Kafault
from kafault.instance import Instance

__all__ = ["Instance", "Kafault", "KafaultError"]
