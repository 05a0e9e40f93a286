-- Take a member away for less than its session timeout.
--
-- A static member (group.instance.id) gets its partitions back with no rebalance, and no one reads
-- them meanwhile. A dynamic one that restarts causes two. An instance of the command of `run` is really
-- restarted. Any other member is disconnected, which a dynamic one survives as well.

local kf = require "kafault"
local scenario = require "kafault.scenario"

local args = scenario.args {
    duration = { default = "1s", type = "time", help = "how long it is away, not counting its start" },
}

local victim, group = scenario.victim(args)
local size, before = #group:members(), group:rebalance_count()
local kind = victim.instance_id and "static" or "dynamic"

if scenario.has_own_process(victim) then
    kf.log("restarting the", kind, "member", victim)
    victim = victim:restart { down = args.duration, within = args.start_within }
else
    kf.log("disconnecting the", kind, "member", victim)
    local kill = victim:kill { duration = args.duration }
    scenario.await_request(kill, "a request of " .. victim.name, args, victim)
    kill:await_end()
end
scenario.await_heartbeat(victim, args)
group:await_stable { members = size, within = args.within }
kf.log(victim, "is back after", group:rebalance_count() - before, "rebalances")
