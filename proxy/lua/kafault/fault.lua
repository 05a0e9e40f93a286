-- An armed fault: a rule, a kill, a rack, an outage or a signal.

local class = require "kafault.class"
local native = require "kafault.native"
local problem = require "kafault.problem"
local wait = require "kafault.wait"

---@class kafault.Fault
local Fault = {}
local metatable = class("fault", Fault)

local fault = {
    ---@type table<string, boolean> The ids given to kf.group, and "" once it was given none.
    named_groups = {},
    ---@type table<integer, { when?: function, edit?: function }> By the id of their rule.
    functions = {},
}

---@return integer
function Fault:hits()
    return native.fault(self.id) or problem.mistake(("fault %d is forgotten; see --history"):format(self.id))
end

---Waits until it has fired `hits` times in all, by default once.
---@param options? { hits?: integer, within?: string, optional?: boolean }
---@return integer? hits
function Fault:await_hit(options)
    options = wait.options(options, "hits")
    local wanted = options.hits or 1
    return wait.till({
        what = ("hit %s of fault %d"):format(wanted, self.id),
        ready = function()
            return self:hits() >= wanted and self:hits()
        end,
        state = function()
            return ("it has had %d"):format(self:hits())
        end,
    }, options)
end

---Waits until its `duration` is over.
---@param options? kafault.WaitOptions
---@return true?
function Fault:await_end(options)
    return wait.till({
        what = ("the end of fault %d"):format(self.id),
        ready = function()
            return (select(2, native.fault(self.id)))
        end,
        quiet = true,
    }, wait.options(options))
end

---Lets go of the calls that it holds now. It stays armed.
function Fault:release()
    native.release(self.id)
end

---Disarms it, and lets go of what it holds or delays.
function Fault:remove()
    native.remove(self.id)
    fault.functions[self.id] = nil
end

---@param key any
---@param value any
---@return string
local function spell(key, value)
    if math.type(key) then
        problem.mistake(("a rule is made of key = value, as in { api = %q }"):format(tostring(value)))
    elseif key == "edit" or key == "when" then
        return type(value) == "function" and "true" or problem.mistake(key .. " takes a function")
    elseif type(value) == "table" and key == "api" then
        return table.concat(value, ",")
    elseif type(value) == "table" and key == "member" and value.name then
        return value.name
    elseif type(value) == "table" and key == "group" and value.id then
        return value.id
    elseif type(value) == "table" or type(value) == "function" then
        problem.mistake(("%s cannot be a %s"):format(key, type(value)))
    end
    return tostring(math.type(value) and math.tointeger(value) or value)
end

---@param keys kafault.Rule
---@return kafault.Fault
function fault.arm(keys)
    if type(keys) ~= "table" then
        problem.mistake('a rule is a table, as in kf.rule { api = "Heartbeat", delay = "7s" }')
    end
    local spelled = {}
    for key, value in pairs(keys) do
        spelled[tostring(key)] = spell(key, value)
    end
    local member = type(keys.member) == "table" and keys.member or nil
    if member then
        spelled.group = spelled.group or member.group.id
    end
    if spelled.group and fault.named_groups[""] and not fault.named_groups[spelled.group] and native.needs_group() then
        problem.mistake(
            "kafault proxy does not guess a group to harm on a cluster that it did not start; "
                .. 'name one, as in kf.group "ID", or give --only-group'
        )
    end
    local id, message = native.arm(spelled, member and member.group.id, member and member.name)
    if not id then
        problem.mistake(message)
    elseif keys.when or keys.edit then
        fault.functions[id] = { when = keys.when, edit = keys.edit }
    end
    return setmetatable({ id = id }, metatable)
end

return fault
