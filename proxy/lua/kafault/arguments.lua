-- The arguments that a script declares, filled from --arg.

local native = require "kafault.native"
local problem = require "kafault.problem"

local arguments = {}

local given = native.setup().arguments or {}
---@type table<string, kafault.Argument>
local declared = {}

---@param message string
---@return kafault.Problem
local function refusal(message)
    return problem.unplaced("--arg: " .. message)
end

---@param message string
local function refuse(message)
    error(refusal(message))
end

---@param name string
---@param argument kafault.Argument
---@return string|number|boolean
local function convert(name, argument)
    local text = given[name]
    local kind = argument.type or type(argument.default)
    for _, choice in ipairs(argument.choices or {}) do
        if choice == text then
            return text
        end
    end
    if argument.choices then
        refuse(native.explain_unknown(name, text, argument.choices))
    elseif kind == "number" then
        return tonumber(text) or refuse(('%s takes a number, not "%s"'):format(name, text))
    elseif kind == "boolean" then
        if text ~= "true" and text ~= "false" then
            refuse(('%s takes true or false, not "%s"'):format(name, text))
        end
        return text == "true"
    elseif kind == "time" and not native.parse_time(text) then
        refuse(name .. ": " .. select(2, native.parse_time(text)))
    end
    return text
end

---@return kafault.Problem?
function arguments.find_undeclared()
    for _, name in ipairs(problem.sorted_keys(given)) do
        if not next(declared) then
            return refusal(('the script takes no arguments, and was given "%s"'):format(name))
        elseif not declared[name] then
            return refusal(native.explain_unknown("argument", name, problem.sorted_keys(declared)))
        end
    end
end

---@param declarations table<string, kafault.Argument|string|number|boolean> A plain value is a default.
---@return table<string, any>
function arguments.declare(declarations)
    if type(declarations) ~= "table" then
        problem.mistake("write kf.args { NAME = DEFAULT, ... }")
    end
    local values = {}
    for name, declaration in pairs(declarations) do
        local argument = type(declaration) == "table" and declaration or { default = declaration }
        declared[name] = problem.options(argument, { "default", "type", "choices", "help" })
        values[name] = argument.default
        if given[name] then
            values[name] = convert(name, argument)
        end
    end
    local undeclared = arguments.find_undeclared()
    return undeclared and error(undeclared) or values
end

---@return string
function arguments.usage()
    local lines = {}
    for _, name in ipairs(problem.sorted_keys(declared)) do
        local argument = declared[name]
        local notes = { argument.help }
        if argument.choices then
            notes[#notes + 1] = "(" .. table.concat(argument.choices, ", ") .. ")"
        end
        local spelled = name .. (argument.default ~= nil and "=" .. tostring(argument.default) or "")
        lines[#lines + 1] = ("  %-18s %s\n"):format(spelled, table.concat(notes, " "))
    end
    return table.concat(lines)
end

return arguments
