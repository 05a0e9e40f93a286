-- Make one member slow in a rebalance.
--
-- In a classic group its JoinGroup is late and everyone waits: in an eager one every partition stands
-- still. Under KIP-848 and KIP-1071 it is slow to give up partitions, and only those wait. The report
-- names it as the slowest. Share groups wait for no one.

local kf = require "kafault"
local presence = require "kafault.scenario.presence"
local scenario = require "kafault.scenario"

local args = scenario.args {
    delay = { default = "2s", type = "time", help = "keep it below the session timeout" },
}

local victim, group = scenario.victim(args)
local other = scenario.other_than(victim)
if group.protocol == "share" then
    kf.skip "a share group's rebalance waits for no member"
end

-- Another member's return is a rebalance in any protocol, and takes partitions from the victim.
other:kill { mode = "evict" }
other:await_removal { within = args.within }
scenario.await_takeover(group, args)
local had = #victim.partitions

local slow = kf.rule { api = "JoinGroup,heartbeat", member = victim, hold = true, when = function(request, call)
    if call.api == "JoinGroup" or call.api == "Heartbeat" then
        return call.api == "JoinGroup"
    end
    local held = call.api == "ConsumerGroupHeartbeat" and request.TopicPartitions
        or call.api == "StreamsGroupHeartbeat" and request.ActiveTasks
    return held and scenario.count_partitions(held) < had
end }
other:revive()
presence.await(other, function()
    return other.member_id or presence.replacement(other) or slow:hits() > 0 or not group:is_stable()
end, { what = other.name .. " to rejoin", within = args.within })
scenario.await_reaction(slow, victim.name .. " to take part in the rebalance", args, victim)
kf.log(victim, "is slow by", args.delay)
kf.sleep(args.delay)
slow:remove()
scenario.await_return(other, args)
kf.log("the group has settled")
