local kf = require "kafault"

local group = kf.group()
group:await_fetching { within = "30s" }
local late = kf.rule { api = "JoinGroup", delay = "7s", times = 1 }
kf.rule { api = "Heartbeat", error = "REBALANCE_IN_PROGRESS", times = 1 }
late:await_hit { within = "30s" }
kf.rule { api = "SyncGroup", on = "response" }:await_hit { within = "30s" }
kf.sleep "6s"
