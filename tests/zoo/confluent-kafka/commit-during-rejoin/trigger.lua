local kf = require "kafault"

kf.group():await_fetching { within = "30s" }
local late = kf.rule { api = "JoinGroup", on = "response", delay = "1s", times = 1 }
kf.rule { api = "Heartbeat", error = "REBALANCE_IN_PROGRESS", times = 1 }
late:await_hit { within = "30s" }
kf.sleep "6s"
