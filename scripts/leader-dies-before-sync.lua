-- Kill a classic group's leader after the join, before it assigns.
--
-- The others wait in SyncGroup until the leader's session expires, and then start over under a new
-- leader. In an eager group every partition stands still meanwhile. Only classic groups have a leader.

local kf = require "kafault"
local scenario = require "kafault.scenario"

local args = scenario.group_args {
    duration = { default = "2s", type = "time", help = "how long it stays dead once it is replaced" },
}

local group = scenario.group(args)
local leader = group:leader()
if not leader or leader.bypasses then
    kf.skip(leader and "the leader bypasses the proxy" or "the broker assigns in this group, so it has no leader")
end

local sync = kf.rule { api = "SyncGroup", member = leader, drop = "stall", times = 1 }
scenario.make_leader_rejoin(group, args)
scenario.await_reaction(sync, "the leader's SyncGroup", args, leader)
kf.log("killing the leader", leader, "before its SyncGroup arrives")
leader:kill()
leader:await_removal { within = args.within }
scenario.await_takeover(group, args)

kf.sleep(args.duration)
sync:remove()
leader:revive()
scenario.await_return(leader, args)
kf.log(leader, "has rejoined, and the leader is", group:leader())
