-- One consumer, across all its member ids. Its fields are read afresh at each use.

local arm = require "kafault.fault"
local native = require "kafault.native"
local problem = require "kafault.problem"
local wait = require "kafault.wait"

---@class kafault.Member
---@field name string
---@field group kafault.Group
---@field client_id string?
---@field instance_id string?
---@field pid integer?
---@field software string? The client library, in its own words.
---@field member_id string? The id that the coordinator counts it under now.
---@field member_ids string[]
---@field session_timeout_ms integer?
---@field partitions { topic: string, partition: integer }[]
---@field has_rack boolean
---@field shares_client boolean Other members have its process and client id.
---@field bypasses boolean It does not come through the proxy.
---@field killed_by integer? The id of the fault that has it killed now.
local Member = {}

local FIELDS = {
    client_id = true,
    instance_id = true,
    pid = true,
    software = true,
    member_id = true,
    member_ids = true,
    session_timeout_ms = true,
    partitions = true,
    has_rack = true,
    shares_client = true,
    bypasses = true,
    killed_by = true,
}
local find_method = problem.method_finder(Member, "member")

local metatable = {}

function metatable.__index(self, key)
    if FIELDS[key] then
        return native.member(self.group.id, self.name)[key]
    end
    return find_method(self, key)
end

function metatable.__tostring(self)
    return self.name
end

---Keeps it out of its group until `revive`, or for `duration`.
---@param options? { mode?: "disconnect"|"silence"|"evict", duration?: string, reason?: string }
---@return kafault.Fault
function Member:kill(options)
    options = problem.options(options, { "mode", "duration", "reason" })
    if self.bypasses then
        problem.failure(self.name .. " does not come through the proxy, so it cannot be killed")
    end
    self:revive()
    return arm {
        kill = options.mode or "disconnect",
        member = self,
        duration = options.duration,
        reason = options.reason,
    }
end

function Member:revive()
    if self.killed_by then
        native.remove(self.killed_by)
    end
end

---@param member kafault.Member
---@param what string
---@param ready fun(): boolean
---@param options kafault.WaitOptions
---@return true?
local function await(member, what, ready, options)
    local function state()
        return member.group:describe()
    end
    return wait.till({ what = what:format(member.name), ready = ready, state = state }, options)
end

---Waits until the coordinator has dropped `member_id`, by default the one that it has now.
---@param options? { member_id?: string, within?: string, optional?: boolean }
---@return true?
function Member:await_removal(options)
    options = wait.options(options, "member_id")
    local id = options.member_id or self.member_id
    return await(self, "%s to be removed from its group", function()
        return id == nil or self.member_id ~= id
    end, options)
end

---Waits until it is in its group, and the group is stable.
---@param options? kafault.WaitOptions
---@return true?
function Member:await_return(options)
    return await(self, "%s to be back in a stable group", function()
        return self.member_id ~= nil and self.group:is_stable()
    end, wait.options(options))
end

-- One table for each member, so that == works and members can be keys.
local known = {}

---@param group kafault.Group
---@param name string?
---@return kafault.Member?
return function(group, name)
    if not name then
        return nil
    end
    local key = group.id .. "\0" .. name
    known[key] = known[key] or setmetatable({ group = group, name = name }, metatable)
    return known[key]
end
