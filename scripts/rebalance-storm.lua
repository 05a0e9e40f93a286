-- Cause one rebalance after another, with no calm between them.
--
-- A classic group's leader is told to rejoin each time. Where the broker assigns, a member is evicted
-- and let straight back in. The group should settle and read every partition once the storm is over;
-- the report adds up the pauses and what was read again.

local kf = require "kafault"
local scenario = require "kafault.scenario"

local args = scenario.group_args {
    times = { default = 10, help = "how many rounds" },
    gap = { default = "0s", type = "time", help = "between two" },
}

local group = scenario.group(args)
local members, before = scenario.reachable_members(group), group:rebalance_count()

kf.log("starting a storm of", args.times, "rounds")
for _ = 1, args.times do
    local leader = group:leader()
    if leader and not leader.bypasses then
        local so_far = group:rebalance_count()
        scenario.make_leader_rejoin(group, args)
        group:await_rebalance { after = so_far, within = args.within }
    else
        scenario.bounce(kf.pick(scenario.reachable_members(group)), args)
    end
    kf.sleep(args.gap)
end

scenario.await_recovery(group, members, args)
kf.log("the storm is over after", group:rebalance_count() - before, "rebalances")
