-- Freeze a member's whole process, as a long garbage collection does.
--
-- Short of the session timeout nothing happens. Past it the member is expelled, wakes up believing
-- that it still has its partitions, and rejoins. Only a process that `run` started, with no other
-- member in it, can be frozen; any other member's connections fall silent instead.

local kf = require "kafault"
local scenario = require "kafault.scenario"

local args = scenario.args {
    duration = { type = "time", help = "by default until the others have taken over" },
}

local victim, group = scenario.victim(args)
local before = group:rebalance_count()

local pause
if scenario.has_own_process(victim) then
    kf.log("freezing the process of", victim)
    pause = victim:signal "STOP"
else
    kf.log("silencing", victim, "on the wire, since it has no process of its own that `run` started")
    pause = victim:kill { mode = "silence" }
end

if args.duration then
    kf.sleep(args.duration)
else
    victim:await_removal { within = args.within }
    scenario.await_takeover(group, args)
end
pause:remove()
scenario.await_heartbeat(victim, args)
kf.log(victim, group:rebalance_count() > before and "was expelled, and has rejoined" or "kept its place")
