local kf = require "kafault"

local group = kf.group()
group:await_fetching { within = "30s" }
kf.rule { api = "JoinGroup", drop = "close", times = 1 }
kf.rule { api = "Heartbeat", error = "REBALANCE_IN_PROGRESS", times = 1 }
group:await_rebalance { within = "30s" }
kf.sleep "6s"
