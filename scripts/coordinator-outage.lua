-- Make the group's coordinator unreachable.
--
-- Short of the session timeout nothing happens, though the partitions which that broker leads stand
-- still. Past it every member is expelled, since the broker itself is up and its timers run; all rejoin
-- afterwards. With `member`, only that one loses the coordinator.

local kf = require "kafault"
local scenario = require "kafault.scenario"

local args = scenario.group_args {
    duration = { default = "3s", type = "time", help = "how long" },
    member = { help = "cut off only this one: a name, leader or owner:TOPIC/PARTITION" },
}

local group = scenario.group(args)
local members, before = scenario.reachable_members(group), group:rebalance_count()

kf.log("taking the coordinator away for", args.duration)
local outage = kf.outage { broker = "coordinator", group = group, member = args.member, duration = args.duration }
scenario.await_request(outage, "a connection to the coordinator", args)
outage:await_end()

scenario.await_recovery(group, members, args)
kf.log("the group has recovered after", group:rebalance_count() - before, "rebalances")
