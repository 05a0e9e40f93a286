-- Takes the steps one after another. A call that comes early is held until its turn.

local kf = require "kafault"
local actions = require "kafault.replay.actions"
local group_map = require "kafault.replay.group_map"
local member_map = require "kafault.replay.member_map"

-- For a broker to take one member's request before the next member's.
local GAP_MS = 30
-- A newcomer has no session to lose, so it can wait out a default commit interval.
local RACE_MS = { joins = 6000, other = 1500 }
-- The least that brokers allow by default.
local SHORTEST_SESSION_MS = 6000
local FIRST_OUTPUT_MS = 1000

local sequence = {
    ---@type table<integer, kafault.Fault> The rule that holds a member's early calls, by its number.
    gates = {},
}

---@type kafault.Step[]
local steps = {}
local position, turn_ms = 1, 0
---@type integer?
local first_input_ms

---@param all kafault.Step[]
function sequence.begin(all)
    steps = all
end

---@return kafault.Step?
function sequence.current()
    return steps[position]
end

---Those before the given one that have yet to pass.
---@param step kafault.Step
---@return kafault.Step[]
function sequence.pending_before(step)
    local pending = {}
    for number = position, step.number - 1 do
        pending[#pending + 1] = not steps[number].passed and steps[number] or nil
    end
    return pending
end

---@return boolean
function sequence.has_more_to_require()
    for number = position, #steps do
        if steps[number].is_required and steps[number].kind ~= "end" then
            return true
        end
    end
    return false
end

---When the current step's turn comes.
---@return integer
function sequence.due_ms()
    local before, step = steps[position - 1], steps[position]
    local changes_hands = before and before.is_call and step.is_call and before.member ~= step.member
    return turn_ms + (step.wait and kf.ms(step.wait) or changes_hands and GAP_MS or 0)
end

---@param step kafault.Step
local function open(step)
    step.is_open = true
    if step.held_ms then
        step.held_ms = nil
        sequence.gates[step.member]:release()
    end
end

---A call that crossed this one must be in hand first, or its sender would learn of this one and not send it.
---@param step kafault.Step
---@return boolean
local function awaits_racer(step)
    local racer = steps[step.number + 1]
    if not racer or not racer.keys.races or racer.caught_ms or racer.passed then
        return false
    end
    return not step.held_ms or kf.now() - step.held_ms < (RACE_MS[step.kind] or RACE_MS.other)
end

---The coordinator counts a dead member until its session expires.
---@param group kafault.Group
---@return boolean
local function has_only_live_members(group)
    for _, member in ipairs(group:members()) do
        if member.has_quit or not member.is_connected and not member.bypasses then
            return false
        end
    end
    return true
end

---Some sinks are read only at the end, so output is waited for only so long.
---@return boolean
local function has_records()
    local records = kf.records()
    first_input_ms = first_input_ms or records.fed > 0 and kf.now() or nil
    return records.handled > 0 or first_input_ms ~= nil and kf.now() - first_input_ms > FIRST_OUTPUT_MS
end

---@param step kafault.Step
---@return boolean
local function is_stable(step)
    member_map.find_readers()
    local group, keys = group_map.live(step.group), step.keys
    if not group or not (keys.fetching and group.is_fetching or group.is_stable)(group) then
        return false
    elseif keys.members and #group:members() ~= keys.members then
        return false
    elseif keys.live and not has_only_live_members(group) or keys.records and not has_records() then
        return false
    elseif keys.leader then
        member_map.lead(group, keys.leader)
    end
    return true
end

---Each of these fails only once a member has had its time to come back.
local STUCK = { ["keeps-fetching"] = true, ["keeps-heartbeating"] = true, rejoins = true }

---@return boolean
local function is_stuck()
    for _, name in ipairs(kf.failed_checks()) do
        if STUCK[name] then
            return true
        end
    end
    return false
end

---@param step kafault.Step
---@param may_act boolean
---@return boolean
local function is_done(step, may_act)
    if step.kind == "stable" then
        return is_stable(step) or step.optional and step.keys.live and is_stuck() or false
    end
    step.has_acted = step.caught_ms ~= nil or may_act and actions(step)
    return step.has_acted
end

---Passes every step that can pass now.
---@param may_act? boolean Not while a call is being judged.
function sequence.advance(may_act)
    while steps[position] do
        local step = steps[position]
        if not step.passed then
            if not step.is_open and (kf.now() < sequence.due_ms() or awaits_racer(step)) then
                return
            end
            open(step)
            if not is_done(step, may_act or false) then
                return
            end
        end
        step.passed, position, turn_ms = true, position + 1, kf.now()
    end
end

---Once a join or sync is missing, the order of the rest of that rebalance cannot be kept.
---@param step kafault.Step
function sequence.pass_over(step)
    step.passed = true
    open(step)
    for _, fault in ipairs(step.kind == "fault" and step.faults or {}) do
        fault:remove()
    end
    local breaks_order = step.kind == "joins" or step.kind == "sends" and step.keys.api ~= "OffsetCommit"
    for number = step.number + 1, breaks_order and #steps or 0 do
        if steps[number].kind == "stable" then
            break
        elseif steps[number].kind == "sends" then
            steps[number].passed = true
            open(steps[number])
        end
    end
end

---A held call keeps back its member's heartbeats, and must not cost it its session.
---@return boolean did
function sequence.let_go_of_overdue()
    local did = false
    for number = position, #steps do
        local step = steps[number]
        local member = step.held_ms and step.kind ~= "joins" and member_map.member(step.member)
        if member and kf.now() - step.held_ms > (member.session_timeout_ms or SHORTEST_SESSION_MS) * 2 / 3 then
            kf.log(step.title, "goes out of turn, since its member's session would expire")
            open(step)
            did = true
        end
    end
    return did
end

return sequence
