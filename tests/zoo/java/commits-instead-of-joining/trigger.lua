local kf = require "kafault"

kf.rule { api = "OffsetCommit", on = "response", delay = "200ms" }
-- The first rebalance forms the group, and the second member starts the next.
kf.group():await_rebalance { after = 1, within = "30s" }
kf.sleep "6s"
