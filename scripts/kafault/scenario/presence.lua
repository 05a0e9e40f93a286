-- Waiting for a member that may have quit. Most frameworks close a failed consumer and live on.

local kf = require "kafault"

-- Longer than the backoff of a client that closes everything and starts over, or reconnects.
local PATIENCE_MS = 15000
-- A client is often without a connection for a moment.
local UNCONNECTED_MS = 3000

local presence = {}

---@type table<kafault.Member, boolean> Those that the scenario has met.
local known = {}

---@param group kafault.Group
function presence.note_members(group)
    for _, member in ipairs(group:members()) do
        known[member] = true
    end
end

---A new consumer that the application has made, in place of one that it closed.
---@param member kafault.Member
---@return kafault.Member?
function presence.replacement(member)
    if member.is_connected and not member.has_quit then
        return nil
    end
    for _, other in ipairs(member.group:members()) do
        local is_kin = other.pid and other.pid == member.pid or other.instance and other.instance == member.instance
        if is_kin and not known[other] and other ~= member then
            return other
        end
    end
end

---@param instance integer
---@return boolean
function presence.is_running(instance)
    for _, number in ipairs(kf.instances()) do
        if number == instance then
            return true
        end
    end
    return false
end

---@param member kafault.Member
---@return string? how It is gone.
---@return integer? sure_after_ms
local function absence(member)
    local instance = member.instance
    local lives = instance and (", while instance %d of the command runs on"):format(instance) or ""
    if instance and not presence.is_running(instance) then
        return ("has quit: instance %d of the command has ended"):format(instance), 0
    elseif member.has_quit then
        return "has quit: its consumer is closed" .. lives, 0
    elseif not member.is_connected and not member.killed_by and not member.bypasses then
        return "seems to have quit: it has no connection" .. lives, UNCONNECTED_MS
    end
end

---As `kf.await`, but says when the member quits, and fails unless it is soon back.
---@generic T
---@param member kafault.Member?
---@param condition fun(): T?
---@param options { what: string, within: string, optional?: boolean }
---@return T?
function presence.await(member, condition, options)
    if not member then
        return kf.await(condition, options)
    end
    known[member] = true
    local began_ms, gone_ms, has_told = kf.now(), nil, false
    return kf.await(function()
        local value = condition()
        local how, sure_after_ms = absence(member)
        gone_ms = how and (gone_ms or kf.now())
        if value or not how or kf.now() - gone_ms < sure_after_ms then
            return value
        elseif not has_told then
            has_told = true
            kf.log(member, how)
        end
        local heir = presence.replacement(member)
        local is_late = kf.now() - gone_ms >= PATIENCE_MS or kf.now() - began_ms >= kf.ms(options.within)
        if heir and is_late and options.optional then
            kf.skip(("%s was replaced by %s while the scenario waited for %s"):format(member, heir, options.what))
        elseif is_late and not heir then
            kf.fail(("%s %s, and no consumer has taken its place"):format(member, how))
        end
    end, {
        what = options.what,
        within = options.within,
        optional = options.optional,
        describe = function()
            return member.group:describe()
        end,
    })
end

return presence
