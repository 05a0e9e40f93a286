-- The rules that tie live calls to steps. They are armed in the order that they must be asked in.

local kf = require "kafault"
local member_map = require "kafault.replay.member_map"
local patch = require "kafault.replay.patch"
local sequence = require "kafault.replay.sequence"

local ORDERED = "FindCoordinator,JoinGroup,SyncGroup,LeaveGroup,OffsetFetch,ListOffsets,OffsetCommit,"
    .. "ConsumerGroupHeartbeat,ShareGroupHeartbeat,StreamsGroupHeartbeat"

local matcher = {}

---@type kafault.Step? The fault that has caught the request being judged.
local matched

---Whether a member's call that comes before `earlier` has passed belongs to an earlier phase.
---@param earlier kafault.Step
---@param step kafault.Step
---@return boolean
local function divides(earlier, step)
    if earlier.kind == "joins" then
        return earlier.member == step.member and not earlier.caught_ms
    end
    return earlier.kind ~= "sends" and not earlier.is_reply and not earlier.caught_ms
end

---@param step kafault.Step
---@return boolean
local function is_in_phase(step)
    local pending = sequence.pending_before(step)
    if step.keys.races then
        return #pending == 0 or #pending == 1 and pending[1].held_ms ~= nil
    elseif not step.is_reply then
        return step.is_open or (step.kind == "sends" or step.early == true) and #pending == 0
    end
    for _, earlier in ipairs(pending) do
        if divides(earlier, step) then
            return false
        end
    end
    return true
end

---What the member was to send before this, it has left out.
---@param step kafault.Step
local function take(step)
    step.caught_ms = kf.now()
    for _, earlier in ipairs(sequence.pending_before(step)) do
        if earlier.kind == "sends" and earlier.member == step.member and not earlier.caught_ms then
            sequence.pass_over(earlier)
        end
    end
    sequence.advance()
end

---@param step kafault.Step
---@param number integer? Of the member that sent the call.
---@param call kafault.Call
---@return boolean
local function is_sender(step, number, call)
    if step.member then
        return number == step.member
    elseif step.process then
        local member = member_map.member(step.process)
        return member ~= nil and member.pid == call.pid and member_map.may_own(call, step.group)
    elseif step.other_than and (not number or number == step.other_than) then
        return false
    end
    return member_map.may_own(call, step.group)
end

---@param step kafault.Step
local function arm_fault(step)
    local keys, seen = { optional = not step.is_required or nil }, 0
    for key, value in pairs(step.keys) do
        keys[key] = value
    end
    keys.skip, keys.races, keys.patch = nil, nil, nil
    keys.edit = step.keys.patch and patch(step.keys.patch)
    keys.when = function(_, call)
        local number = member_map.number_of(call)
        if not is_sender(step, number, call) then
            return false
        elseif step.caught_ms then
            return true
        end
        sequence.advance()
        if step.passed or not is_in_phase(step) then
            return false
        end
        seen = seen + 1
        if seen > (step.keys.skip or 0) then
            matched = keys.on ~= "response" and step or matched
            take(step)
        end
        return step.caught_ms ~= nil
    end
    step.faults[1] = kf.rule(keys)
end

---A first JoinGroup only fetches a member id.
---@param request any
---@param call kafault.Call
---@return boolean
local function counts_as_join(request, call)
    return call.api ~= "JoinGroup" or call.version < 4 or request.MemberId ~= ""
        or member_map.instance_id(request, call) ~= nil
end

---The step that the request is, if any.
---@param own kafault.Step[] The sender's joins and sends.
---@param request any
---@param call kafault.Call
---@return kafault.Step?
local function step_of(own, request, call)
    for _, step in ipairs(own) do
        if step.kind == "joins" and not step.passed and member_map.is_joining(request, call) then
            if not step.caught_ms and counts_as_join(request, call) then
                take(step)
            end
            return step
        elseif step.kind == "sends" and not step.passed and not step.caught_ms then
            local is_it = step.keys.api == call.api and counts_as_join(request, call) and is_in_phase(step)
            if is_it then
                take(step)
                return step
            elseif step.keys.api ~= "OffsetCommit" then
                return nil
            end
        end
    end
end

---@param number integer
---@param own kafault.Step[]
local function arm_gate(number, own)
    sequence.gates[number] = kf.rule { api = ORDERED, hold = true, optional = true, when = function(request, call)
        if member_map.number_of(call) ~= number then
            return false
        end
        sequence.advance()
        local step = step_of(own, request, call)
        local current = sequence.current()
        if matched and matched.member == number then
            step = matched
        elseif step and step.kind == "joins" and current and current.kind == "fault" and current.member == number then
            -- That fault is for one of the requests that the member joins with.
            return false
        end
        if step and not step.is_open and not step.early then
            step.held_ms = step.held_ms or kf.now()
            return true
        end
    end }
end

---@param steps kafault.Step[]
function matcher.arm(steps)
    kf.rule { api = ORDERED .. ",Heartbeat", optional = true, when = function(_, call)
        matched = nil
        member_map.number_of(call)
    end }
    local by_member, numbers = {}, {}
    for _, step in ipairs(steps) do
        if step.kind == "fault" and step.is_call then
            arm_fault(step)
        elseif step.is_call then
            numbers[#numbers + 1] = not by_member[step.member] and step.member or nil
            by_member[step.member] = by_member[step.member] or {}
            table.insert(by_member[step.member], step)
        end
    end
    for _, number in ipairs(numbers) do
        arm_gate(number, by_member[number])
    end
end

return matcher
