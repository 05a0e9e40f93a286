-- The copies of the command that `run` started, which count from 0.

local native = require "kafault.native"
local problem = require "kafault.problem"
local wait = require "kafault.wait"

local instance = {}

---A script that the end of the run overtakes is unfinished, and has made no mistake.
function instance.halt_if_over()
    if native.command_is_over() then
        wait.till({ what = "the command, which has ended", ready = function() end, quiet = true }, {})
    end
end

---@return boolean[] running From instance 0 on.
local function states()
    instance.halt_if_over()
    local running, message = native.instances()
    return running or problem.mistake(message)
end

---@param number any
local function check(number)
    if math.type(number) ~= "integer" then
        problem.mistake(("an instance is a whole number, counted from 0, not %s"):format(number))
    end
end

---@return integer[]
function instance.running()
    local numbers = {}
    for index, is_running in ipairs(native.instances() or {}) do
        numbers[#numbers + 1] = is_running and index - 1 or nil
    end
    return numbers
end

---@param number integer
---@return boolean
function instance.is_running(number)
    return (native.instances() or {})[number + 1] or false
end

---@param number? integer
---@return integer
function instance.start(number)
    local count = #states()
    number = number or count
    check(number)
    local started, message = native.start_instance(number, number)
    return started and number or problem.mistake(message)
end

---@param original integer
---@return integer
function instance.start_twin(original)
    check(original)
    local number = #states()
    local started, message = native.start_instance(number, original)
    return started and number or problem.mistake(message)
end

---@param number integer
---@param options? kafault.WaitOptions
---@return true?
function instance.await_exit(number, options)
    check(number)
    if states()[number + 1] == nil then
        problem.mistake(("there is no instance %d"):format(number))
    end
    return wait.till({
        what = ("instance %d of the command to end"):format(number),
        ready = function()
            return not instance.is_running(number)
        end,
    }, wait.options(options))
end

-- A process that has ended no longer tells where it came from.
local instances_by_pid = {}

---@param pid integer?
---@return integer?
function instance.of(pid)
    if pid then
        instances_by_pid[pid] = native.instance_of(pid) or instances_by_pid[pid]
    end
    return instances_by_pid[pid]
end

return instance
