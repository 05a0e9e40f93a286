local kf = require "kafault"

local group = kf.group()
group:await_stable { within = "30s" }

-- The second member waits until the first has shown how often it commits.
local joins = kf.rule { api = "JoinGroup", hold = true, optional = true }
kf.rule { api = "OffsetCommit" }:await_hit { hits = 10, within = "30s" }
joins:remove()
group:await_stable { members = 2, within = "30s" }
kf.sleep "6s"
