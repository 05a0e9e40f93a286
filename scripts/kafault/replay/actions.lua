-- The steps that the script itself takes, where the others wait for a client's call.

local kf = require "kafault"
local group_map = require "kafault.replay.group_map"
local member_map = require "kafault.replay.member_map"
local presence = require "kafault.scenario.presence"

local WORK = "Fetch,ShareFetch,Produce,ListOffsets,JoinGroup,SyncGroup,LeaveGroup,OffsetCommit,OffsetFetch"

---@type table<string, fun(step: kafault.Step, member: kafault.Member?): any> Each says whether it could.
local ACTS = {}

---@type table<integer, { instance: integer, pid: integer }> Processes that were ended, by a member's number.
local ended = {}

---@type table<kafault.Fault, boolean>
local evictions = {}

---@param member kafault.Member
---@return boolean
local function spares_another(member)
    for _, other in ipairs(member.group:members()) do
        if other.pid ~= member.pid then
            return true
        end
    end
    return false
end

---@param step kafault.Step
---@param member kafault.Member
local function signal(step, member)
    if step.or_else and not (member.instance and spares_another(member)) then
        kf.log(member, "has no process of its own, so it is put out on the wire")
        step.faults[1] = member:kill { mode = step.or_else }
    elseif not member.instance then
        kf.skip(("%s signals a real process, and kafault did not start that of %s"):format(step.title, member))
    elseif not member.has_quit then
        ended[step.member] = { instance = member.instance, pid = member.pid }
        step.faults[1] = member:signal(step.keys.signal, { duration = step.keys.duration })
    end
end

---The recorded coordinator and today's change places, so that an outage hits or spares the group as it did.
---@param step kafault.Step
---@return string|integer|nil
local function broker_of_outage(step)
    local outage = step.keys.outage
    local group = outage and step.coordinator and group_map.live(step.group)
    local coordinator = group and group:coordinator()
    if not coordinator then
        return outage
    elseif tonumber(outage) == step.coordinator then
        return coordinator
    end
    for _, broker in ipairs(kf.brokers()) do
        if broker == step.coordinator and tonumber(outage) == coordinator then
            return broker
        end
    end
    return outage
end

function ACTS.fault(step, member)
    if step.is_call or step.member and not member then
        return false
    elseif step.keys.signal and member then
        signal(step, member)
        return true
    end
    local keys = { member = member, optional = not step.is_required or nil }
    for key, value in pairs(step.keys) do
        keys[key] = value
    end
    keys.outage = broker_of_outage(step)
    keys.group = (step.group or keys.outage == "coordinator") and group_map.live(step.group) or nil
    step.faults[1] = kf.rule(keys)
    evictions[step.faults[1]] = keys.kill == "evict"
    return true
end

---@param wanted integer
---@param coordinator integer?
---@return integer
local function other_than_coordinator(wanted, coordinator)
    local chosen = coordinator or wanted
    for _, broker in ipairs(kf.brokers()) do
        chosen = broker ~= coordinator and chosen ~= wanted and broker or chosen
    end
    return chosen
end

---@param group kafault.Group
---@param duration string
---@return boolean
local function could_expire(group, duration)
    for _, member in ipairs(group:members()) do
        if kf.ms(duration) > (member.session_timeout_ms or 0) / 2 then
            return true
        end
    end
    return false
end

---A coordinator that is really down runs no session timers. This one is up, so heartbeats must reach it.
function ACTS.down(step)
    local group = group_map.live()
    local coordinator = group and group:coordinator()
    local wanted, duration = step.keys.broker, step.keys.duration
    local broker = wanted == "coordinator" and coordinator or other_than_coordinator(wanted, coordinator)
    if broker == "coordinator" then
        return false
    elseif wanted ~= "all" and broker ~= coordinator or not (group and could_expire(group, duration)) then
        broker = wanted == "all" and wanted or broker
        kf.outage { broker = broker, duration = duration, optional = not step.is_required }
        return true
    end
    broker = wanted ~= "all" and broker or nil
    local work = kf.rule { api = WORK, broker = broker, drop = "close", optional = true }
    local heartbeats = kf.rule {
        api = "heartbeat", on = "response", broker = broker, drop = "close", optional = not step.is_required,
    }
    kf.spawn(function()
        kf.sleep(duration)
        heartbeats:await_hit { within = "10s", optional = true }
        work:remove()
        heartbeats:remove()
    end)
    return true
end

function ACTS.leaves(step, member)
    if member and member.member_id then
        step.faults[1] = kf.rule { kill = "evict", member = member, reason = step.keys.reason, optional = true }
    end
    return member ~= nil
end

---A wrapper may start its process again by itself.
---@param member kafault.Member
---@param process { instance: integer, pid: integer }
---@return boolean
local function has_restarted(member, process)
    for _, other in ipairs(member.group:members()) do
        if other.instance == process.instance and other.pid ~= process.pid then
            return true
        end
    end
    return false
end

---@param step kafault.Step
---@param member kafault.Member
---@param process { instance: integer, pid: integer }
---@return boolean
local function start_again(step, member, process)
    local runs = presence.is_running(process.instance)
    if runs and not has_restarted(member, process) then
        return false
    elseif not runs then
        kf.start_instance(process.instance)
    end
    ended[step.member] = nil
    if step.keys.keeps_number then
        member_map.free_process(process.pid)
    end
    return true
end

function ACTS.starts(step, member)
    local original = step.keys.twin_of and member_map.member(step.keys.twin_of)
    if original and original.instance then
        return kf.start_twin(original.instance)
    elseif member and ended[step.member] then
        return start_again(step, member, ended[step.member])
    elseif member and member.killed_by then
        -- Its process runs on, and will stand in for its successor.
        return true
    end
    local running = kf.instances()
    for index, number in ipairs(running) do
        if number ~= index - 1 then
            return kf.start_instance(index - 1)
        end
    end
    return kf.start_instance(#running)
end

---The process of a member that was made to leave runs on, and can stand in for its successor.
function ACTS.joins(step)
    local predecessor = step.keys.replaces and member_map.member(step.keys.replaces)
    if predecessor and predecessor.killed_by and member_map.recast(step.keys.replaces, step.member) then
        predecessor:revive()
        return true
    end
    return false
end

---An eviction needs a heartbeat, which may come later than it did in the recording.
---@param fault kafault.Fault
local function end_eviction(fault)
    fault:await_hit { within = "10s", optional = true }
    fault:remove()
end

ACTS["end"] = function(step)
    for _, fault in ipairs(step.faults) do
        if evictions[fault] and fault:hits() == 0 then
            kf.spawn(function() end_eviction(fault) end)
        else
            fault:remove()
        end
    end
    return true
end

---@param step kafault.Step
---@return boolean done
return function(step)
    local act = ACTS[step.kind]
    return act and act(step, step.member and member_map.member(step.member)) and true or false
end
