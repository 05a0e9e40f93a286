-- A function that runs beside the main flow.

local class = require "kafault.class"
local problem = require "kafault.problem"
local random = require "kafault.random"
local scheduler = require "kafault.scheduler"
local wait = require "kafault.wait"

---@class kafault.Task
local Task = {}
local metatable = class("task", Task)

---@type table<kafault.Task, kafault.Flow>
local flows = setmetatable({}, { __mode = "k" })

---@return boolean
function Task:is_done()
    return flows[self].ended or flows[self].cancelled or false
end

---@param options? kafault.WaitOptions
---@return any ...
function Task:await(options)
    local flow = flows[self]
    if flow == scheduler.current then
        problem.mistake("a task cannot wait for itself")
    end
    local ended = wait.till({
        what = "a task to end",
        ready = function()
            return flow.ended
        end,
        state = function()
            return "it is " .. (flow.goal and "waiting for " .. flow.goal.what or "running")
        end,
        quiet = true,
    }, wait.options(options))
    if ended and flow.results then
        return table.unpack(flow.results, 1, flow.results.n)
    end
end

function Task:cancel()
    local flow = flows[self]
    flow.cancelled, scheduler.progressed = true, true
    if coroutine.running() == flow.thread then
        coroutine.yield()
    end
end

---@param body function
---@param ... any
---@return kafault.Task
return function(body, ...)
    if type(body) ~= "function" then
        problem.mistake("write kf.spawn(function() ... end)")
    end
    local task = setmetatable({}, metatable)
    flows[task] = scheduler.add(random.fork(scheduler.random()), body, ...)
    return task
end
