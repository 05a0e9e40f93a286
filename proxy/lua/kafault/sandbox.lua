-- What a script may reach. It can replace any global or library function, so the checks here use their own copies.

local problem = require "kafault.problem"

local load_file, load_chunk, set_metatable = loadfile, load, setmetatable
local raise, type_of, raw_get = error, type, rawget
local find, gsub = string.find, string.gsub

local sandbox = {}

---@param name string
---@return function
local function forbidden(name)
    return function()
        problem.mistake(name .. " is open only to a script run with --trust-script")
    end
end

---@param name string
---@param kept table
local function close_library(name, kept)
    local refuse = forbidden("the library " .. name)
    _G[name] = set_metatable(kept, { __index = refuse, __newindex = refuse })
end

---@param directories string[]
---@param loaded table<string, any>
---@return fun(name: string): any
local function require_from(directories, loaded)
    return function(name)
        if type_of(name) ~= "string" or not find(name, "^[%w_-][%w_.-]*$") or find(name, "..", 1, true) then
            problem.mistake('require takes a name such as "helper" or "lib.helper", for a file beside the script')
        elseif loaded[name] ~= nil then
            return loaded[name]
        end
        local file = gsub(name, "%.", "/") .. ".lua"
        for index = 1, #directories do
            local chunk, message = load_file(directories[index] .. "/" .. file, "t")
            if chunk then
                local module = chunk(name)
                loaded[name] = module == nil or module
                return loaded[name]
            elseif not find(message, "^cannot open") then
                raise(message, 0)
            end
        end
        problem.mistake('there is no module "' .. name .. '": ' .. directories[1] .. " has no " .. file)
    end
end

---@param directories string[] Where `require` looks first.
function sandbox.open(directories)
    package.path = table.concat(directories, "/?.lua;") .. "/?.lua;" .. package.path
end

---@param directories string[] The only places where `require` looks.
function sandbox.close(directories)
    local loaded = { kafault = require "kafault" }
    close_library("io", {})
    close_library("debug", {})
    close_library("os", { time = os.time, clock = os.clock, date = os.date, difftime = os.difftime })
    close_library("package", { loaded = loaded })
    for name in ("_G coroutine debug io math os package string table utf8"):gmatch "%S+" do
        loaded[name] = _G[name]
    end
    _G.dofile, _G.loadfile = forbidden "dofile", forbidden "loadfile"
    _G.require = require_from(directories, loaded)

    function _G.load(chunk, name, _, ...)
        return load_chunk(chunk, name, "t", ...)
    end

    -- Lua runs a finalizer at any allocation, where no limit on time reaches it.
    function _G.setmetatable(object, metatable)
        if type_of(metatable) == "table" and raw_get(metatable, "__gc") ~= nil then
            forbidden "__gc"()
        end
        return set_metatable(object, metatable)
    end
end

return sandbox
