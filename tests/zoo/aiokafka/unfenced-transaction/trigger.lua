local kf = require "kafault"

-- The second member is trigger enough, so this rule only counts.
kf.rule { api = "JoinGroup" }
kf.group():await_stable { members = 2, within = "30s" }
kf.sleep "6s"
