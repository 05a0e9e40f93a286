-- Start more instances of the command, and then end them with SIGTERM.
--
-- Partitions move to the newcomers and back, as under an autoscaler. Nothing fails, so an application
-- that finishes and commits its work when it gives up a partition neither loses nor repeats a record.
-- Only `run` has instances; one is enough to begin with.

local kf = require "kafault"
local processes = require "kafault.scenario.processes"
local scenario = require "kafault.scenario"

local args = scenario.group_args {
    instances = { default = 1, help = "how many more" },
    duration = { default = "5s", type = "time", help = "how long they stay once the group is stable" },
}
if math.type(args.instances) ~= "integer" or args.instances < 1 then
    error("--arg: instances takes a whole number from 1", 0)
end

local group = scenario.group(args)
if #kf.instances() == 0 then
    kf.skip "this starts more instances of a command, and only `kafault run` has one"
end
processes.needs_instance(processes.any_own_member(group))

local added = {}
for index = 1, args.instances do
    added[index] = kf.start_instance()
    kf.log("starting instance", added[index])
end
for _, instance in ipairs(added) do
    if not processes.await_join(group, instance, {}, args) then
        kf.skip(
            ("instance %d of the command ended before it joined; "):format(instance)
                .. "KAFAULT_INSTANCE lets each have a port or a folder of its own"
        )
    end
end
scenario.await_takeover(group, args)
kf.sleep(args.duration)

local leaving = {}
for _, instance in ipairs(added) do
    kf.log("ending instance", instance)
    for _, member in ipairs(processes.members_of(group, instance)) do
        if not leaving[member] and not member.has_quit then
            for each, id in pairs(processes.signal(member, "TERM")) do
                leaving[each] = id
            end
        end
    end
end
processes.await_removal(leaving, args)
scenario.await_takeover(group, args)
for _, instance in ipairs(added) do
    if not kf.await_exit(instance, { within = args.request_within, optional = true }) then
        kf.log("instance", instance, "has left the group, and runs on")
    end
end
kf.log("the group has scaled out and in")
