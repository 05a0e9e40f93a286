local kf = require "kafault"

kf.rule { api = "OffsetCommit", on = "response", delay = "200ms" }
local group = kf.group()
group:await_fetching { within = "30s" }
group:await_rebalance { within = "30s" }
kf.sleep "6s"
