-- Stands in for the trigger of a bug that has no fixed release to compare with.

local kf = require "kafault"

kf.group():await_fetching { within = "30s" }
kf.sleep "6s"
