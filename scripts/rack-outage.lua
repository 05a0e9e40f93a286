-- Make every broker in one rack unreachable.
--
-- The cluster itself is untouched, so no leader moves: the partitions that those brokers lead stand
-- still, and the others flow. If one of them coordinates the group and the outage outlasts the session
-- timeout, every member is expelled. All is read again afterwards.

local kf = require "kafault"
local scenario = require "kafault.scenario"

local args = scenario.group_args {
    rack = { help = "by default the first that does not hold the group's coordinator" },
    duration = { default = "10s", type = "time", help = "how long" },
}

local group = scenario.group(args)
local members = scenario.reachable_members(group)

local coordinators_rack = group:coordinator() and kf.rack_of(group:coordinator())
local rack = args.rack or coordinators_rack
for _, broker in ipairs(args.rack and {} or kf.brokers()) do
    if rack == coordinators_rack and kf.rack_of(broker) then
        rack = kf.rack_of(broker)
    end
end
if not rack or #kf.brokers(rack) == 0 then
    kf.skip(rack and "no broker is in the rack " .. rack or "the brokers have no racks")
end

kf.log("taking away the rack", rack, "for", args.duration)
local outages = {}
for index, broker in ipairs(kf.brokers(rack)) do
    -- A broker that no client uses is never hit.
    outages[index] = kf.outage { broker = broker, optional = index > 1 }
end
kf.sleep(args.duration)
for _, outage in ipairs(outages) do
    outage:remove()
end

scenario.await_recovery(group, members, args)
kf.log("the rack", rack, "is back")
