-- The module that scripts require. docs/lua.md is its manual.

local native = require "kafault.native"
local problem = require "kafault.problem"
local wait = require "kafault.wait"

---@class kafault
local kf = {
    args = require("kafault.arguments").declare,
    group = require "kafault.group",
    rule = require "kafault.fault",
    ms = wait.ms,
}

---Tells clients that a broker is in another rack, and prompts them to notice.
---@param options { broker: integer, rack: string, duration?: string }
---@return kafault.Fault
function kf.rack(options)
    options = problem.options(options, { "broker", "rack", "after", "duration", "optional" })
    if options.rack == nil then
        problem.mistake('write kf.rack { broker = 2, rack = "az-9" }')
    end
    return kf.rule(options)
end

---The ids of the brokers seen so far, in rising order.
---@return integer[]
function kf.brokers()
    local ids = native.seen().brokers
    table.sort(ids)
    return ids
end

---@param time string
function kf.sleep(time)
    local wake = native.now() + wait.ms(time)
    wait.till({
        what = "a sleep of " .. time .. " to end",
        ready = function()
            return native.now() >= wake, wake - native.now()
        end,
        quiet = true,
    }, {})
end

---Waits until some client has sent a request through the proxy.
---@param options? kafault.WaitOptions
---@return true?
function kf.await_client(options)
    return wait.till({
        what = "a client to come through the proxy",
        ready = function()
            return native.seen().clients > 0
        end,
    }, wait.options(options))
end

---Ends the script, and fails the run, unless `condition` holds.
---@generic T
---@param condition T
---@param expectation? string
---@return T
function kf.expect(condition, expectation)
    if not condition then
        problem.failure("expectation not met" .. (expectation and ": " .. tostring(expectation) or ""))
    end
    return condition
end

---Writes one line to standard error and to the recording.
---@param ... any
function kf.log(...)
    local words = table.pack(...)
    for index = 1, words.n do
        words[index] = tostring(words[index])
    end
    native.log(table.concat(words, " "))
end

return setmetatable(kf, {
    __index = function(_, name)
        problem.mistake(native.explain_unknown("function", tostring(name), problem.sorted_keys(kf)))
    end,
})
