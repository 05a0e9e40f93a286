-- Waiting in straight-line code. A flow's coroutine yields, and looks again after every event.

local native = require "kafault.native"
local problem = require "kafault.problem"
local scheduler = require "kafault.scheduler"

-- A wait with no time limit says once what it waits for, lest the run seem hung.
local REMINDER_MS = 20000

local wait = {}

---@param time string Such as "250ms" or "7s".
---@return integer
function wait.ms(time)
    local ms, message = native.parse_time(tostring(time))
    return ms or problem.mistake(message)
end

---@class kafault.Wait
---@field what string Follows "waiting for".
---@field ready fun(): any, integer? A value once it is; else nil, and when to look again.
---@field state? fun(): string What things look like now.
---@field quiet? boolean

---@param goal kafault.Wait
---@param options kafault.WaitOptions
---@return any
function wait.till(goal, options)
    local flow = scheduler.current
    if not flow or coroutine.running() ~= flow.thread then
        problem.mistake("only the main flow and tasks can wait: not an edit function, a when function or a coroutine")
    end
    local began = native.now()
    local limit = options.within and wait.ms(options.within)
    local reminded = limit or goal.quiet
    local has_waited = false
    while true do
        -- The clock is read first, so that a wait which times out has looked at its limit.
        local waited = native.now() - began
        local value, again_ms = goal.ready()
        local timed_out = limit and waited >= limit
        if value or timed_out and options.optional then
            scheduler.progressed = scheduler.progressed or has_waited
            return value or nil
        elseif timed_out then
            problem.failure(("timed out after %s %s"):format(options.within, scheduler.describe_goal(goal)))
        end
        if not reminded and waited >= REMINDER_MS then
            reminded = true
            native.log("still " .. scheduler.describe_goal(goal))
        end
        flow.goal, has_waited = goal, true
        flow.wake_ms = native.now() + math.min(again_ms or REMINDER_MS, limit and limit - waited or REMINDER_MS)
        coroutine.yield()
    end
end

---@param ms integer
function wait.sleep(ms)
    local wake = native.now() + ms
    wait.till({
        what = ("a sleep of %s to end"):format(native.show_time(ms)),
        ready = function()
            return native.now() >= wake, wake - native.now()
        end,
        quiet = true,
    }, {})
end

---Checks the options that every wait takes, and any of its own.
---@param given table?
---@param ... string
---@return table
function wait.options(given, ...)
    return problem.options(given, { "within", "optional", ... })
end

return wait
