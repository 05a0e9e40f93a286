-- Ending and starting instances of the command, and following their members.

local kf = require "kafault"
local presence = require "kafault.scenario.presence"

-- For a wrapper to end after its child.
local WRAPPER_MS = 5000

local processes = {}

---@param member kafault.Member
function processes.needs_instance(member)
    if not member.instance then
        kf.skip(("this signals a real process, and `kafault run` did not start that of %s"):format(member))
    end
end

---@param group kafault.Group
---@param instance integer
---@return kafault.Member[]
function processes.members_of(group, instance)
    local members = {}
    for _, member in ipairs(group:members()) do
        members[#members + 1] = member.instance == instance and member or nil
    end
    return members
end

---One that an instance of the command holds, if there is any.
---@param group kafault.Group
---@return kafault.Member
function processes.any_own_member(group)
    local members = group:members()
    for _, member in ipairs(members) do
        if member.instance then
            return member
        end
    end
    return members[1]
end

---Signals the member's process.
---@param victim kafault.Member
---@param signal "TERM"|"KILL"
---@return table<kafault.Member, string> ids Of its group's members in that process.
function processes.signal(victim, signal)
    local ids = {}
    for _, member in ipairs(victim.group:members()) do
        ids[member] = member.pid == victim.pid and member.member_id or nil
    end
    if victim:signal(signal):hits() == 0 then
        kf.skip(("the process of %s could not be signalled"):format(victim))
    end
    return ids
end

---@param group kafault.Group
---@param what string
---@param within string
---@param condition fun(): any
local function await(group, what, within, condition)
    kf.await(condition, { what = what, within = within, describe = function() return group:describe() end })
end

---Waits until the coordinator has dropped these ids.
---@param ids table<kafault.Member, string>
---@param args table<string, any>
function processes.await_removal(ids, args)
    for member, id in pairs(ids) do
        member:await_removal { member_id = id, within = args.within }
    end
end

---Waits until the instance has a member, in another process than `old_pids`.
---@param group kafault.Group
---@param instance integer
---@param old_pids table<integer, boolean>
---@param args table<string, any>
---@return kafault.Member? newcomer Nil if the instance has ended first.
function processes.await_join(group, instance, old_pids, args)
    local newcomer
    await(group, ("instance %d of the command to join"):format(instance), args.start_within, function()
        for _, member in ipairs(processes.members_of(group, instance)) do
            newcomer = newcomer or not old_pids[member.pid] and member or nil
        end
        return newcomer or not presence.is_running(instance)
    end)
    return newcomer
end

---A wrapper may outlive the process that was killed, and may start it again by itself.
---@param group kafault.Group
---@param instance integer
---@param old_pids table<integer, boolean>
---@param start_ms integer How long a start may take.
---@return "ended"|"restarted"|nil
local function await_wrapper(group, instance, old_pids, start_ms)
    return kf.await(function()
        for _, member in ipairs(processes.members_of(group, instance)) do
            if not old_pids[member.pid] then
                return "restarted"
            end
        end
        return not presence.is_running(instance) and "ended"
    end, {
        what = ("instance %d of the command to end"):format(instance),
        within = WRAPPER_MS + start_ms .. "ms",
        optional = true,
    })
end

---Kills the member's process, starts it again, and waits until the group has recovered.
---@param victim kafault.Member
---@param args table<string, any>
---@param fault kafault.Fault? To remove once the process is gone.
function processes.crash(victim, args, fault)
    local group, instance = victim.group, victim.instance
    local size, old_pids, start_ms = #group:members(), {}, kf.now()
    for _, member in ipairs(group:members()) do
        old_pids[member.pid or 0] = true
    end
    -- Where the broker assigns, it refuses a static member's successor until the old session is over.
    local must_expire = victim.instance_id and (group.protocol == "consumer" or group.protocol == "streams")

    local ids = processes.signal(victim, "KILL")
    if fault then
        kf.await(function() return not victim.is_connected end, { within = "1s", optional = true })
        fault:remove()
    end
    local fate = await_wrapper(group, instance, old_pids, start_ms)
    if fate == "restarted" then
        kf.log("instance", instance, "has started its process again by itself")
    else
        kf.sleep(args.down)
        if must_expire then
            processes.await_removal(ids, args)
        end
        if not fate then
            kf.log("instance", instance, "runs on without that process; starting one more in its place")
        end
        instance = kf.start_instance(fate and instance or nil)
    end

    local successor = processes.await_join(group, instance, old_pids, args)
    if not successor then
        kf.fail(("instance %d of the command was started after the crash, and ended before it joined"):format(instance))
    end
    -- A share group gives out the dead member's partitions without waiting for its session.
    if group.protocol ~= "share" then
        processes.await_removal(ids, args)
    end
    presence.await(successor, function()
        return group:is_stable()
    end, { what = ("group %s to be stable after the crash"):format(group.id), within = args.within })
    kf.await(function()
        return #group:members() >= size and group:is_fetching()
    end, { what = "every partition to be read", within = "10s", optional = true })
    kf.log("the group has recovered from the crash, with", successor)
end

return processes
