local kf = require "kafault"

kf.group():await_fetching { within = "30s" }
kf.rule { api = "OffsetCommit", delay = "2200ms", times = 1 }:await_hit { within = "30s" }
kf.sleep "6s"
