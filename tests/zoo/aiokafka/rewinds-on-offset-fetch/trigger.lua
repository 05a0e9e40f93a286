local kf = require "kafault"

kf.rule { api = "EndTxn", on = "response" }:await_hit { hits = 2, within = "30s" }
local refusal = kf.rule { api = "OffsetFetch", error = "NOT_COORDINATOR", times = 1 }
kf.rule { api = "Heartbeat", error = "REBALANCE_IN_PROGRESS", times = 1 }
refusal:await_hit { within = "30s" }
kf.sleep "6s"
