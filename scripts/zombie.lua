-- Let a member be expelled while it goes on fetching.
--
-- Nothing that it sends its coordinator arrives, so its partitions go to others. Fetch has no group
-- check, and the Java client reads on until it is told: two members process the same records, and the
-- report says for how long. librdkafka gives up its partitions by itself when its session runs out.
-- Afterwards the zombie's commits are refused, and it rejoins.

local kf = require "kafault"
local scenario = require "kafault.scenario"

local args = scenario.args {
    duration = { default = "5s", type = "time", help = "how long it stays a zombie once it is expelled" },
}

local victim, group = scenario.victim(args)
kf.log("cutting", victim, "off from its coordinator")
local cut = kf.rule { api = "heartbeat,JoinGroup,OffsetCommit", member = victim, hold = true }
victim:await_removal { within = args.within }
scenario.await_takeover(group, args)

kf.mark(victim, "is a zombie")
kf.sleep(args.duration)
cut:remove()
scenario.await_return(victim, args)
kf.log(victim, "has heard of its expulsion, and has rejoined")
