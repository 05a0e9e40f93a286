-- One consumer, across all its member ids. Its fields are read afresh at each use.

local arm = require("kafault.fault").arm
local class = require "kafault.class"
local instance = require "kafault.instance"
local native = require "kafault.native"
local problem = require "kafault.problem"
local wait = require "kafault.wait"

---@class kafault.Member
local Member = {}

local MODEL_FIELDS = {
    "client_id",
    "instance_id",
    "pid",
    "software",
    "member_id",
    "member_ids",
    "session_timeout_ms",
    "rebalance_timeout_ms",
    "partitions",
    "has_rack",
    "shares_client",
    "bypasses",
    "has_quit",
    "is_connected",
    "killed_by",
}

local fields = {
    instance = function(self)
        return instance.of(self.pid)
    end,
}
for _, key in ipairs(MODEL_FIELDS) do
    fields[key] = function(self)
        return (native.member(self.group.id, self.name) or {})[key]
    end
end

local metatable = class("member", Member, fields)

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
    native.revive(self.group.id, self.name)
end

---@param options { rack: string, duration?: string, optional?: boolean }
---@return kafault.Fault
function Member:set_rack(options)
    options = problem.options(options, { "rack", "duration", "optional" })
    if options.rack == nil then
        problem.mistake('write member:set_rack { rack = "az-9" }')
    end
    return arm { client_rack = options.rack, member = self, duration = options.duration, optional = options.optional }
end

---@param signal "STOP"|"CONT"|"TERM"|"KILL"
---@param options? { duration?: string }
---@return kafault.Fault
function Member:signal(signal, options)
    problem.choice("signal", signal, { "STOP", "CONT", "TERM", "KILL" })
    options = problem.options(options, { "duration" })
    instance.halt_if_over()
    if self.pid and select(2, native.instance_of(self.pid)) then
        problem.failure(("cannot signal %s: its process has ended"):format(self.name))
    end
    instance.of(self.pid) -- so that member.instance outlives the process
    return arm { signal = signal, member = self, duration = options.duration }
end

---@param member kafault.Member
---@param what string
---@param ready fun(): any
---@param options kafault.WaitOptions
---@return any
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

---@param group kafault.Group
---@param number integer An instance.
---@param old_pid integer
---@return kafault.Member?
local function successor(group, number, old_pid)
    for _, member in ipairs(group:members()) do
        if member.pid and member.pid ~= old_pid and native.instance_of(member.pid) == number then
            return member
        end
    end
end

---Ends its process, starts its instance of the command again, and waits until that has joined.
---@param options? { signal?: "TERM"|"KILL", down?: string, within?: string, optional?: boolean }
---@return kafault.Member? successor
function Member:restart(options)
    options = wait.options(options, "signal", "down")
    problem.choice("signal", options.signal or "TERM", { "TERM", "KILL" })
    local down_ms = wait.ms(options.down or "0s")
    local pid, number = self.pid, self.instance
    local step_options = { within = options.within, optional = options.optional }
    self:signal(options.signal or "TERM")
    local ended = await(self, "the process of %s, and its instance of the command, to end", function()
        return not native.instance_of(pid) and not instance.is_running(number)
    end, step_options)
    if not ended then
        return nil
    end
    wait.sleep(down_ms)
    instance.start(number)
    return await(self, "the successor of %s to join", function()
        return successor(self.group, number, pid)
    end, step_options)
end

-- One table for each member, so that == works and members can be keys.
local known = setmetatable({}, { __mode = "v" })

---@param group kafault.Group
---@param name string?
---@return kafault.Member?
return function(group, name)
    if not name then
        return nil
    end
    local key = group.id .. "\0" .. name
    local member = known[key] or setmetatable({ group = group, name = name }, metatable)
    known[key] = member
    return member
end
