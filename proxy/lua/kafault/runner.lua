-- Loads a script and drives its coroutine. C calls the functions of this module, each of which
-- returns the script's new state or nil, a text, and how many milliseconds to wait at most.

local arguments = require "kafault.arguments"
local kf = require "kafault"
local native = require "kafault.native"
local problem = require "kafault.problem"
local wait = require "kafault.wait"

local setup = native.setup()
local load_file, open_file = loadfile, io.open

-- Standard output is the command's.
_G.print = kf.log

local script_directory = setup.path:match "^(.*)/" or "."
package.path = ("%s/?.lua;%s/?.lua"):format(script_directory, setup.library)

if not setup.trusted then
    local function forbidden(name)
        return function()
            problem.mistake(name .. " is open only to a script run with --trust-script")
        end
    end
    for _, library in ipairs { "io", "os", "debug" } do
        local kept = library == "os" and { time = os.time, clock = os.clock, date = os.date } or {}
        _G[library] = setmetatable(kept, { __index = forbidden("the library " .. library) })
        package.loaded[library] = _G[library]
    end
    for _, name in ipairs { "dofile", "loadfile" } do
        _G[name] = forbidden(name)
    end
    rawset(package, "loadlib", forbidden "package.loadlib")
    package.searchers[3], package.searchers[4] = nil, nil
end

---As PowerShell's ">" writes it.
---@return boolean
local function is_utf16()
    local file <close> = open_file(setup.path, "rb")
    local mark = file and file:read(2)
    return mark == "\xff\xfe" or mark == "\xfe\xff"
end

---@return kafault.Problem?
local function run()
    local chunk, syntax_error = load_file(setup.path, "t")
    if not chunk then
        local message = is_utf16() and setup.path .. " is UTF-16; save it as UTF-8" or syntax_error
        return { state = "error", message = message }
    end
    local ran, raised = xpcall(chunk, problem.describe)
    return not ran and raised or nil
end

local runner = {}

---@return string?, string?, integer?
function runner.step()
    local is_first = wait.thread == nil
    wait.thread = wait.thread or coroutine.create(run)
    local _, result = assert(coroutine.resume(wait.thread))
    local ended = coroutine.status(wait.thread) == "dead"
    if ended and result then
        return result.state, result.message
    elseif is_first then
        arguments.refuse_undeclared()
    end
    return ended and "done" or nil, nil, result
end

---@param edit fun(message: userdata)
---@param message userdata
---@return string?, string?
function runner.edit(edit, message)
    local ran, raised = xpcall(edit, problem.describe, message)
    if not ran then
        return raised.state, raised.message
    end
end

---@return string, string
function runner.give_up()
    return "unfinished", "it was " .. wait.describe()
end

---@return nil, string
function runner.usage()
    return nil, arguments.usage()
end

return runner
