-- Mistakes in a script, and failures that it finds, each placed at the script's own line.

local native = require "kafault.native"

local getinfo = debug.getinfo

local OUT_OF_MEMORY = ("the script needs more than %d MiB of memory"):format(native.setup().most_mib)

local problem = {}

---@class kafault.Problem
---@field state "error"|"failed"|"skipped"
---@field message string
local Problem = {}
Problem.__tostring = function(self)
    return self.message
end

---The script's own frames as "file:line", innermost first.
---@param thread thread
---@return string[]
local function script_frames(thread)
    local frames = {}
    for level = 0, 200 do
        local frame = getinfo(thread, level, "Sl")
        if not frame then
            break
        end
        if frame.source:sub(1, 1) == "@" and frame.currentline > 0 then
            frames[#frames + 1] = frame.source:sub(2) .. ":" .. frame.currentline
        end
    end
    return frames
end

---@param frames string[]
---@return string
local function traceback(frames)
    local lines = {}
    for index = 2, math.min(#frames, 10) do
        lines[#lines + 1] = "\ncalled from " .. frames[index]
    end
    return table.concat(lines)
end

---@param state "error"|"failed"
---@param message string
local function raise(state, message)
    local frames = script_frames((coroutine.running()))
    local text = (frames[1] and frames[1] .. ": " or "") .. message .. traceback(frames)
    error(setmetatable({ state = state, message = text }, Problem))
end

---The script itself is wrong.
---@param message string
function problem.mistake(message)
    raise("error", message)
end

---What the script expected did not happen.
---@param message string
function problem.failure(message)
    raise("failed", message)
end

---The script does not apply to what it has found.
---@param reason string
function problem.skip(reason)
    error(setmetatable({ state = "skipped", message = reason }, Problem))
end

---An error whose message is complete, or that is the fault of no line.
---@param message string
---@return kafault.Problem
function problem.unplaced(message)
    return setmetatable({ state = "error", message = message }, Problem)
end

---@param raised any
---@param thread thread That it ended.
---@return kafault.Problem
function problem.describe(raised, thread)
    if getmetatable(raised) == Problem then
        return raised
    end
    local frames = script_frames(thread)
    local message = raised == "not enough memory" and OUT_OF_MEMORY or tostring(raised)
    message = message:gsub("^kafault[%w.]*:%d+: ", "")
    local place = frames[1] and not message:find "^[^\n]-:%d+: " and frames[1] .. ": " or ""
    return problem.unplaced(place .. message .. traceback(frames))
end

---@param ... table<string, any>
---@return string[]
function problem.sorted_keys(...)
    local keys = {}
    for _, set in ipairs { ... } do
        for key in pairs(set) do
            keys[#keys + 1] = tostring(key)
        end
    end
    table.sort(keys)
    return keys
end

---@param what string
---@param given any
---@param allowed string[]
function problem.choice(what, given, allowed)
    for _, name in ipairs(allowed) do
        if name == given then
            return
        end
    end
    local explanation = native.explain_unknown(what, tostring(given), allowed)
    problem.mistake(("%s The %ss are: %s"):format(explanation, what, table.concat(allowed, ", ")))
end

---Checks a table of options against the names that are allowed in it.
---@param given table?
---@param allowed string[]
---@return table
function problem.options(given, allowed)
    if given ~= nil and type(given) ~= "table" then
        problem.mistake(("expected options like { %s = ... }, not a %s"):format(allowed[1], type(given)))
    end
    for key in pairs(given or {}) do
        problem.choice("option", key, allowed)
    end
    return given or {}
end

return problem
