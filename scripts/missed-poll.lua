-- Cause the rebalance that follows a missed max.poll.interval.ms.
--
-- A proxy cannot stop an application from calling poll(), so this does what its client would then
-- do. A dynamic member leaves the group, with the reason that the Java client gives. A static member
-- only falls silent, and its session expires. Either is back after the stall.

local kf = require "kafault"
local scenario = require "kafault.scenario"

local args = scenario.args {
    duration = { default = "5s", type = "time", help = "how long it stays out of the group" },
}

local victim = scenario.victim(args)
kf.log(victim, "misses its poll")
if victim.instance_id then
    victim:kill { mode = "silence" }
else
    victim:kill { mode = "evict", reason = "consumer poll timeout has expired." }
end
victim:await_removal { within = args.within }

kf.sleep(args.duration)
victim:revive()
scenario.await_return(victim, args)
kf.log(victim, "polls again, and has rejoined")
