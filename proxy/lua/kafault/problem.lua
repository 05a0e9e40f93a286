-- Mistakes in a script, and failures that it finds, each placed at the script's own line.

local native = require "kafault.native"

local getinfo = debug.getinfo

local problem = {}

---@class kafault.Problem
---@field state "error"|"failed"
---@field message string
local Problem = {}
Problem.__tostring = function(self)
    return self.message
end

---The script's own frames as "file:line", innermost first.
---@return string[]
local function script_frames()
    local frames = {}
    for level = 2, 200 do
        local frame = getinfo(level, "Sl")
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
    local frames = script_frames()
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

---A message handler for xpcall.
---@param raised any
---@return kafault.Problem
function problem.describe(raised)
    if getmetatable(raised) == Problem then
        return raised
    end
    return { state = "error", message = tostring(raised) .. traceback(script_frames()) }
end

---@param set table<string, any>
---@return string[]
function problem.sorted_keys(set)
    local keys = {}
    for key in pairs(set) do
        keys[#keys + 1] = tostring(key)
    end
    table.sort(keys)
    return keys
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
        local known = false
        for _, name in ipairs(allowed) do
            known = known or name == key
        end
        if not known then
            problem.mistake(native.explain_unknown("option", tostring(key), allowed))
        end
    end
    return given or {}
end

---Makes a mistyped method, or a dot in place of a colon, a clear error.
---@param methods table<string, function>
---@param what string
---@return fun(self: table, name: any): function
function problem.method_finder(methods, what)
    return function(self, name)
        local method = methods[name]
        if not method then
            problem.mistake(native.explain_unknown(what .. " method", tostring(name), problem.sorted_keys(methods)))
        end
        return function(receiver, ...)
            if receiver ~= self then
                problem.mistake(("write %s:%s(...), with a colon"):format(what, name))
            end
            return method(receiver, ...)
        end
    end
end

return problem
