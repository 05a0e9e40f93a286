-- Move the real leaders of the group's partitions, and its coordinator.
--
-- Clients get NOT_LEADER_OR_FOLLOWER and NOT_COORDINATOR, find the new brokers, and should go on with no
-- rebalance. It needs a local cluster of two brokers or more.

local kf = require "kafault"
local scenario = require "kafault.scenario"

local args = scenario.group_args {
    move = { default = "both", choices = { "both", "partitions", "coordinator" }, help = "what moves" },
}
scenario.need_local_brokers(2, "this moves real leaders, so it needs --local-cluster=3")

local group = scenario.group(args, "assign")
local members = group.protocol == "assign" and {} or scenario.reachable_members(group)

local topics, is_listed = {}, {}
for _, member in ipairs(args.move ~= "coordinator" and group:members() or {}) do
    for _, each in ipairs(member.partitions) do
        topics[#topics + 1] = not is_listed[each.topic] and each.topic or nil
        is_listed[each.topic] = true
    end
end
topics[#topics + 1] = args.move ~= "partitions" and "__consumer_offsets" or nil

for _, topic in ipairs(topics) do
    kf.log("moving the leaders of", topic)
    kf.rule({ move_leader = topic }):await_end()
end

scenario.await_recovery(group, members, args)
kf.log "the group has recovered"
