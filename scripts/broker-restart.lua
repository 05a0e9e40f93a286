-- Stop a real broker of the local cluster, and start it again.
--
-- With TERM it first hands its partitions and groups to the other brokers, as in a rolling upgrade.
-- With KILL they stand still until the controller misses it. A lone broker has no one to take over,
-- and broker 1 is also the controller, so no leader is elected while it is down.

local kf = require "kafault"
local scenario = require "kafault.scenario"

local args = scenario.group_args {
    broker = { type = "number", help = "its id; by default the group's coordinator" },
    signal = { default = "TERM", choices = { "TERM", "KILL" }, help = "how it is ended" },
    down = { default = "3s", type = "time", help = "how long it stays down" },
}
scenario.need_local_brokers(1, "this stops a real broker, so it needs --local-cluster")

local group = scenario.group(args, "assign")
local members = group.protocol == "assign" and {} or scenario.reachable_members(group)
local broker = args.broker or group:coordinator() or 1

kf.log("sending", args.signal, "to broker", broker)
kf.rule({ [args.signal == "KILL" and "kill_broker" or "stop_broker"] = broker, duration = args.down }):await_end()
kf.await_brokers()
kf.log("broker", broker, "is back, and in sync")

scenario.await_recovery(group, members, args)
kf.log "the group has recovered"
