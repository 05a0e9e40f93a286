local kf = require "kafault"

kf.rule { api = "OffsetFetch", error = "STALE_MEMBER_EPOCH", times = 1 }:await_hit { within = "30s" }
kf.sleep "6s"
