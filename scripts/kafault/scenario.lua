-- What the scenarios share: the arguments that pick a group and a victim, and the picking.

local kf = require "kafault"

local scenario = {}

---Declares a scenario's own arguments together with those that pick its group.
---@param own table<string, kafault.Argument>
---@return table<string, any>
function scenario.group_args(own)
    own.group = { help = "the group; by default the first seen" }
    own.members = { type = "number", help = "start once it is stable with this many members" }
    own.calm = { default = "3s", type = "time", help = "without members, start after this much calm" }
    own.within = { default = "2m", type = "time", help = "fail if a step takes longer" }
    return kf.args(own)
end

---As `group_args`, for a scenario with a victim.
---@param own table<string, kafault.Argument>
---@return table<string, any>
function scenario.args(own)
    own.member = { help = "the victim: a name, leader or owner:TOPIC/PARTITION" }
    return scenario.group_args(own)
end

---Waits until the group has formed and is reading.
---@param args table<string, any>
---@return kafault.Group
function scenario.group(args)
    local group = kf.group(args.group)
    repeat
        group:await_stable { members = args.members, calm = not args.members and args.calm or nil }
        -- An application may have paused some partitions for good.
        group:await_fetching { within = "5s", optional = true }
    until group:is_stable()
    return group
end

---By default the victim is the first member that has partitions and comes through the proxy.
---@param args table<string, any>
---@return kafault.Member victim
---@return kafault.Group group
function scenario.victim(args)
    local group = scenario.group(args)
    if args.member then
        local expectation = ("there is a member %s; %s"):format(args.member, group:describe())
        return kf.expect(group:member(args.member), expectation), group
    end
    local victim
    for _, member in ipairs(group:members()) do
        if not member.bypasses and (not victim or #victim.partitions == 0) then
            victim = member
        end
    end
    return victim, group
end

return scenario
