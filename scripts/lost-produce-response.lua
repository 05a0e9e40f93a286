-- Let a Produce succeed, and lose the answer with the connection.
--
-- The broker has the records, and the producer cannot know. An idempotent one sends them again, and
-- the broker keeps one copy. Any other writes them twice, or reports a failure for what succeeded.
-- It needs no group, but lets one settle first.

local choice = require "kafault.scenario.choice"
local kf = require "kafault"
local limits = require "kafault.scenario.limits"
local scenario = require "kafault.scenario"

local args = scenario.group_args {
    topic = { help = "by default any but the run's input" },
    times = { default = 1, help = "how many answers to lose" },
}
if not args.topic and kf.must_name_group() then
    error("kafault proxy does not guess a producer to harm; name its topic with -a topic=NAME", 0)
end

if scenario.has_group(args) then
    choice.await_calm(args.group and kf.group(args.group), args)
end
limits.fill_in(args, choice.formed())

local topic = args.topic

---Whether the broker has written some of the output. The first topic that it has is kept to.
local function is_written(response)
    for _, each in ipairs(response.Responses) do
        local name = each.Name or each.TopicId
        for _, partition in ipairs(each.PartitionResponses) do
            if partition.ErrorCode == 0 and (name == topic or not topic and name ~= kf.input_topic()) then
                topic = name
                return true
            end
        end
    end
end

local loss = kf.rule { api = "Produce", on = "response", drop = "close", times = args.times, when = is_written }
local what = "the answer to a Produce (there is none with acks=0, and --only-group spares producers)"
scenario.await_request(loss, what, args, nil, args.times)
kf.log("lost", args.times, "of the answers to a Produce for", topic)

local next_one = kf.rule { api = "Produce", on = "response", times = 1, optional = true, when = is_written }
local has_produced = next_one:await_hit { within = args.request_within, optional = true }
next_one:remove()
kf.log(has_produced and "the application has produced again" or "nothing more came in " .. args.request_within)
