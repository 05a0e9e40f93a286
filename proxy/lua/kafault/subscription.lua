-- Functions that are called for what happens to a group, each time as a task of their own.

local class = require "kafault.class"
local member_named = require "kafault.member"
local native = require "kafault.native"
local problem = require "kafault.problem"
local random = require "kafault.random"
local scheduler = require "kafault.scheduler"

local EVENTS = { "rebalance_start", "rebalance_end", "stable", "member_joined", "member_removed" }

---@class kafault.Subscription
local Subscription = {}
local metatable = class("subscription", Subscription)

---@type { handle: kafault.Subscription, group: kafault.Group, watch: integer, event: string, handler: function }[]
local listeners = {}

function Subscription:cancel()
    for index, listener in ipairs(listeners) do
        if listener.handle == self then
            listener.cancelled = true
            table.remove(listeners, index)
            return
        end
    end
end

local subscription = {}

---@param listener table
---@param happening table
local function handle(listener, happening)
    if listener.cancelled then
        return
    elseif happening.member then
        listener.handler(member_named(listener.group, happening.member), happening.member_id)
    else
        listener.handler(happening.rebalance)
    end
end

---Starts the handlers of all that has happened since it was last called.
function subscription.dispatch()
    for _, happening in ipairs(native.group_events() or {}) do
        for _, listener in ipairs(listeners) do
            if listener.watch == happening.watch and listener.event == happening.event then
                scheduler.add(random.fork(listener.random), handle, listener, happening)
            end
        end
    end
end

---@param group kafault.Group
---@param event string
---@param handler function
---@return kafault.Subscription
function subscription.add(group, event, handler)
    problem.choice("event", event, EVENTS)
    if type(handler) ~= "function" then
        problem.mistake(('write group:on("%s", function(...) ... end)'):format(event))
    end
    subscription.dispatch()
    local listener = {
        handle = setmetatable({}, metatable),
        group = group,
        watch = native.watch(rawget(group, "id")),
        event = event,
        handler = handler,
        random = random.fork(scheduler.random()),
    }
    listeners[#listeners + 1] = listener
    return listener.handle
end

return subscription
