local kf = require "kafault"

kf.group():await_fetching { within = "30s" }
kf.rule { api = "OffsetCommit", error = "COORDINATOR_LOAD_IN_PROGRESS", times = 1 }:await_hit { within = "30s" }
kf.sleep "6s"
