-- Loads a script and drives it. C calls the functions of this module, each of which returns the
-- script's new state or nil, a text, and a value of its own.

local arguments = require "kafault.arguments"
local fault = require "kafault.fault"
local group_named = require("kafault.group").named
local kf = require "kafault"
local member_named = require "kafault.member"
local native = require "kafault.native"
local problem = require "kafault.problem"
local random = require "kafault.random"
local sandbox = require "kafault.sandbox"
local scheduler = require "kafault.scheduler"
local subscription = require "kafault.subscription"

local setup = native.setup()

---As PowerShell's ">" writes it.
---@return boolean
local function is_utf16()
    local file <close> = io.open(setup.path, "rb")
    local mark = file and file:read(2)
    return mark == "\xff\xfe" or mark == "\xfe\xff"
end

local main, syntax_error
if setup.source then
    main, syntax_error = load(setup.source:gsub("^\u{FEFF}", ""):gsub("^#[^\n]*", ""), "@" .. setup.path, "t")
else
    main, syntax_error = loadfile(setup.path, "t")
end
if not main then
    error(not setup.source and is_utf16() and setup.path .. " is UTF-16; save it as UTF-8" or syntax_error, 0)
end
scheduler.add(random.stream "main", main)

-- Standard output is the command's.
_G.print = kf.log
math.randomseed(setup.seed)
local prepare = setup.trusted and sandbox.open or sandbox.close
prepare { setup.source and setup.library or setup.path:match "^(.*)/" or ".", setup.library }

local runner = {}
local has_stepped = false

---@return string?, string?, integer? wake_in_ms
function runner.step()
    subscription.dispatch()
    local trouble, wake_in_ms = scheduler.run()
    if not trouble and not has_stepped then
        has_stepped = true
        trouble = arguments.find_undeclared()
    end
    if trouble then
        return trouble.state, trouble.message
    end
    return not wake_in_ms and "done" or nil, nil, wake_in_ms
end

---@param id integer The fault's.
---@param key "when"|"edit"
---@param call table
---@param message userdata
---@param request userdata
---@return string?, string|true?, any answer In place of a text, true says that it has spawned a task.
function runner.callback(id, key, call, message, request)
    -- Another function may have removed the rule since it matched this call.
    if not fault.functions[id] then
        return nil
    end
    call.request = request
    call.group = call.group and group_named(call.group)
    call.member = call.member and member_named(call.group, call.member)
    local thread = coroutine.create(fault.functions[id][key])
    local trouble, answer = scheduler.resume(thread, message, call)
    if not trouble and coroutine.status(thread) ~= "dead" then
        trouble = problem.describe(("the function of %s cannot yield"):format(key), thread)
    end
    if trouble then
        return trouble.state, trouble.message
    end
    return nil, scheduler.progressed or nil, answer
end

---@return string, string
function runner.give_up()
    return "unfinished", "it was " .. scheduler.describe()
end

---@return nil, string
function runner.usage()
    return nil, arguments.usage()
end

return runner
