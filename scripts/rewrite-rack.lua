-- Tell clients that brokers have moved to another rack.
--
-- Consumers notice within a fetch or two. A classic group rebalances if its leader sets client.rack
-- and the racks of one of its partitions change. The brokers' own view stays as it is.

local kf = require "kafault"
local limits = require "kafault.scenario.limits"
local scenario = require "kafault.scenario"

local args = scenario.group_args {
    broker = { type = "number", help = "the id of the broker to move; by default all of them" },
    rack = { default = "az-9", help = "the new rack" },
    duration = { type = "time", help = "move them back after this long; by default never" },
}

-- A group has to form under the true racks first. Other clients need no such wait.
local group = scenario.has_group(args) and scenario.group(args)
limits.fill_in(args, {})
local rebalances = group and group:rebalance_count()

local moves = {}
for index, broker in ipairs(args.broker and { args.broker } or kf.brokers()) do
    kf.log("moving broker", broker, "to rack", args.rack)
    moves[index] = kf.rack { broker = broker, rack = args.rack, duration = args.duration }
end
for _, move in ipairs(moves) do
    scenario.await_request(move, "a response that names the broker's rack", args)
end

local leader = group and group:leader()
if leader and leader.has_rack then
    -- librdkafka has the new racks now, but compares them with the old only at its periodic refresh,
    -- minutes away. This brings forward the rejoin that would follow.
    if (leader.software or ""):find "rdkafka" and group:is_stable() and group:rebalance_count() == rebalances then
        kf.rule { api = "Heartbeat", member = leader, error = "REBALANCE_IN_PROGRESS", times = 1, optional = true }
    end
    local rebalanced = group:await_rebalance { after = rebalances, within = "15s", optional = true }
    kf.log(rebalanced and "the group has rebalanced" or "the group has not rebalanced")
elseif group then
    kf.log("the group has no leader that sets client.rack, so no rebalance is due")
end

for _, move in ipairs(args.duration and moves or {}) do
    move:await_end()
end
