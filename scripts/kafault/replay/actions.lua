-- The steps that the script itself takes, where the others wait for a client's call.

local kf = require "kafault"
local member_map = require "kafault.replay.member_map"

local WORK = "Fetch,ShareFetch,Produce,ListOffsets,JoinGroup,SyncGroup,LeaveGroup,OffsetCommit,OffsetFetch"

---@type table<string, fun(step: kafault.Step, member: kafault.Member?): any> Each says whether it could.
local ACTS = {}

function ACTS.fault(step, member)
    if step.is_call or step.member and not member then
        return false
    elseif step.keys.signal and member then
        step.faults[1] = member:signal(step.keys.signal, { duration = step.keys.duration })
        return true
    end
    local keys = { member = member, optional = not step.is_required or nil }
    for key, value in pairs(step.keys) do
        keys[key] = value
    end
    keys.group = keys.outage == "coordinator" and member_map.group or nil
    step.faults[1] = kf.rule(keys)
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

---A coordinator that is really down runs no session timers. This one is up, so heartbeats must reach it.
function ACTS.down(step)
    local coordinator = member_map.group and member_map.group:coordinator()
    local wanted, duration = step.keys.broker, step.keys.duration
    local broker = wanted == "coordinator" and coordinator or other_than_coordinator(wanted, coordinator)
    if broker == "coordinator" then
        return false
    elseif broker ~= coordinator then
        kf.outage { broker = broker, duration = duration, optional = not step.is_required }
        return true
    end
    local work = kf.rule { api = WORK, broker = broker, drop = "close", optional = true }
    local heartbeats = kf.rule {
        api = "heartbeat", on = "response", broker = broker, drop = "close", optional = not step.is_required,
    }
    kf.spawn(function()
        heartbeats:await_hit { within = "10s", optional = true }
        kf.sleep(duration)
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

function ACTS.starts()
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

ACTS["end"] = function(step)
    for _, fault in ipairs(step.faults) do
        fault:remove()
    end
    return true
end

---@param step kafault.Step
---@return boolean done
return function(step)
    local act = ACTS[step.kind]
    return act and act(step, step.member and member_map.member(step.member)) and true or false
end
