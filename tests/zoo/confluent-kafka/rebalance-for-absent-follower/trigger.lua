local kf = require "kafault"

local function remove(list, is_unwanted)
    for index = #list, 1, -1 do
        if is_unwanted(list[index]) then
            table.remove(list, index)
        end
    end
end

local coordinator
kf.rule { api = "FindCoordinator", on = "response", edit = function(response)
    coordinator = response.NodeId or response.Coordinators[1].NodeId
end }
kf.group():await_fetching { within = "30s" }

-- Broker 1 leads the only partition, and the group must keep its coordinator.
local follower = coordinator == 3 and 2 or 3

-- A broker that is down is still listed among the replicas.
kf.rule { api = "Metadata", on = "response", duration = "3s", edit = function(response)
    remove(response.Brokers, function(broker) return broker.NodeId == follower end)
    for _, topic in ipairs(response.Topics) do
        for _, partition in ipairs(topic.Partitions) do
            remove(partition.IsrNodes, function(id) return id == follower end)
        end
    end
end }:await_end { within = "30s" }
kf.sleep "6s"
