-- The module that scripts require. docs/lua.md is its manual, and its types are in packaging/annotations.

local arm = require("kafault.fault").arm
local groups = require "kafault.group"
local instance = require "kafault.instance"
local native = require "kafault.native"
local problem = require "kafault.problem"
local random = require "kafault.random"
local scheduler = require "kafault.scheduler"
local wait = require "kafault.wait"

---@class kafault
local kf = {
    args = require("kafault.arguments").declare,
    group = groups.named,
    groups = groups.all,
    readers = groups.readers,
    spawn = require "kafault.task",
    rule = arm,
    ms = wait.ms,
    instances = instance.running,
    start_instance = instance.start,
    start_twin = instance.start_twin,
    await_exit = instance.await_exit,
}

---@param options { broker: integer, rack: string, after?: string, duration?: string, optional?: boolean }
---@return kafault.Fault
function kf.rack(options)
    options = problem.options(options, { "broker", "rack", "after", "duration", "optional" })
    if options.rack == nil then
        problem.mistake('write kf.rack { broker = 2, rack = "az-9" }')
    end
    return arm(options)
end

---@param options kafault.OutageOptions
---@return kafault.Fault
function kf.outage(options)
    options = problem.options(options, { "broker", "member", "group", "cut", "after", "duration", "optional" })
    if options.broker == nil then
        problem.mistake('write kf.outage { broker = 2 }, or with "coordinator" or "all" for the broker')
    end
    local keys = {}
    for key, value in pairs(options) do
        keys[key == "broker" and "outage" or key] = value
    end
    return arm(keys)
end

---@return { fed: integer, handled: integer, duplicated: integer }
function kf.records()
    return native.records()
end

---@return string?
function kf.input_topic()
    return native.setup().input_topic
end

---@return string?
function kf.run_token()
    return native.setup().run_token
end

---@return kafault.Diagnosis[]
function kf.diagnoses()
    return native.diagnoses()
end

---@return string[]
function kf.failed_checks()
    return native.failed_checks()
end

---@return integer
function kf.proxies()
    return native.proxies()
end

---@return integer
function kf.local_brokers()
    return (native.local_brokers())
end

---@param options? kafault.WaitOptions
---@return true?
function kf.await_brokers(options)
    return wait.till({
        what = "every broker to be back, and every leader to have moved",
        ready = function()
            return (select(2, native.local_brokers()))
        end,
    }, wait.options(options))
end

---@param broker integer
---@return string?
function kf.rack_of(broker)
    if not math.type(broker) then
        problem.mistake("a broker's id is a number, not a " .. type(broker))
    end
    for _, seen in ipairs(native.seen().brokers) do
        if seen.id == broker then
            return seen.rack
        end
    end
    return nil
end

---@return boolean
function kf.must_name_group()
    return native.needs_group()
end

---@return integer
function kf.ungrouped_bytes()
    return native.seen().ungrouped_bytes
end

---@param rack? string
---@return integer[]
function kf.brokers(rack)
    local ids = {}
    for _, broker in ipairs(native.seen().brokers) do
        ids[#ids + 1] = (rack == nil or broker.rack == rack) and broker.id or nil
    end
    table.sort(ids)
    return ids
end

---@return integer
function kf.now()
    return native.now()
end

---@param time string
function kf.sleep(time)
    wait.sleep(wait.ms(time))
end

---@generic T
---@param condition fun(): T?
---@param options? { what?: string, describe?: (fun(): string), within?: string, optional?: boolean }
---@return T?
function kf.await(condition, options)
    options = wait.options(options, "what", "describe")
    if type(condition) ~= "function" then
        problem.mistake("write kf.await(function() return ... end)")
    elseif options.describe ~= nil and type(options.describe) ~= "function" then
        problem.mistake("describe takes a function")
    end
    return wait.till({
        what = tostring(options.what or "a condition to hold"),
        ready = function()
            return (condition())
        end,
        state = options.describe and function()
            return tostring(options.describe())
        end,
    }, options)
end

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

---@param low? integer
---@param high? integer
---@return number
function kf.random(low, high)
    return random.number(scheduler.random(), low, high)
end

---@generic T
---@param list T[]
---@return T?
function kf.pick(list)
    if type(list) ~= "table" then
        problem.mistake("kf.pick takes a list, not a " .. type(list))
    end
    return list[kf.random(math.max(#list, 1))]
end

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

---@param reason string
function kf.fail(reason)
    problem.failure(tostring(reason or "it gave no reason"))
end

---@param reason string
function kf.skip(reason)
    problem.skip(tostring(reason or "it gave no reason"))
end

---@param ... any
---@return string
local function sentence(...)
    local words = table.pack(...)
    for index = 1, words.n do
        words[index] = tostring(words[index])
    end
    return table.concat(words, " ")
end

---@param ... any
function kf.log(...)
    native.log(sentence(...))
end

---@param ... any
function kf.mark(...)
    if select("#", ...) == 0 then
        problem.mistake('a mark needs a text, as in kf.mark "the outage begins"')
    end
    native.mark(sentence(...))
end

return setmetatable(kf, {
    __index = function(_, name)
        problem.mistake(native.explain_unknown("function", tostring(name), problem.sorted_keys(kf)))
    end,
})
