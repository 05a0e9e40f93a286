-- Hide the local state of joining Kafka Streams instances.
--
-- Start the instances with state on disk. Without their task offsets a task lands on the instance that
-- has its state only by luck, and is otherwise restored from its changelog. This is for KIP-1071, where
-- the offsets are a field of the heartbeat; classic Streams keeps them in its own user data.

local kf = require "kafault"
local scenario = require "kafault.scenario"

local args = scenario.group_args {}

-- Armed before any wait, so that it misses no join.
local forget = kf.rule {
    api = "StreamsGroupHeartbeat",
    group = args.group,
    when = function(request)
        return request.MemberEpoch == 0
    end,
    edit = function(request)
        request.TaskOffsets, request.TaskEndOffsets = {}, {}
    end,
}

local group = scenario.group(args, "streams")
if group.protocol ~= "streams" then
    kf.skip("this needs group.protocol=streams, and the group's protocol is " .. group.protocol)
end
kf.log("the task offsets of", forget:hits(), "joins were hidden")
