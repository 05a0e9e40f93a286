-- Waiting in straight-line code. The script's coroutine yields, and looks again after every event.

local native = require "kafault.native"
local problem = require "kafault.problem"

-- A wait with no time limit says once what it waits for, lest the run seem hung.
local REMINDER_MS = 20000

local wait = {
    ---@type thread? The script's coroutine.
    thread = nil,
    ---@type fun(): string
    describe = nil,
}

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

---@class kafault.WaitOptions
---@field within? string Fail the script after this long.
---@field optional? boolean Return nil instead of failing.

---@param goal kafault.Wait
---@param options kafault.WaitOptions
---@return any
function wait.till(goal, options)
    if coroutine.running() ~= wait.thread then
        problem.mistake("only the script's main flow can wait: not an edit function, nor a coroutine")
    end
    local function describe()
        return "waiting for " .. goal.what .. (goal.state and "; " .. goal.state() or "")
    end
    local began = native.now()
    local limit = options.within and wait.ms(options.within)
    local reminded = limit or goal.quiet
    while true do
        local value, again_ms = goal.ready()
        if value then
            return value
        end
        local waited = native.now() - began
        if limit and waited >= limit then
            if options.optional then
                return nil
            end
            problem.failure(("timed out after %s %s"):format(options.within, describe()))
        end
        if not reminded and waited >= REMINDER_MS then
            reminded = true
            native.log("still " .. describe())
        end
        wait.describe = describe
        coroutine.yield(math.min(again_ms or REMINDER_MS, limit and limit - waited or REMINDER_MS))
    end
end

---Checks the options that every wait takes, and any of its own.
---@param given table?
---@param ... string
---@return table
function wait.options(given, ...)
    return problem.options(given, { "within", "optional", ... })
end

return wait
