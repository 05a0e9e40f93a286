local kf = require "kafault"

-- The added partitions are trigger enough, so these rules only count.
kf.rule { api = "JoinGroup" }
kf.rule { api = "CreatePartitions", on = "response" }:await_hit { within = "30s" }
-- The members take up to two of their metadata refreshes to notice.
kf.sleep "8s"
