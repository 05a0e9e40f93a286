-- Stands in for the trigger of a bug that has no fixed release to compare with.

local kf = require "kafault"

-- This rule only counts. A script that arms none has tested nothing, and exits 3.
kf.rule { api = "Fetch", times = 1 }:await_hit { within = "30s" }
kf.sleep "6s"
