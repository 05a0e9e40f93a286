local kf = require "kafault"

-- The second member is trigger enough.
kf.group():await_stable { members = 2, within = "30s" }
kf.sleep "6s"
