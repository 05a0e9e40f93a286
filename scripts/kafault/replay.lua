-- Plays the steps of a script that `kafault replay --emit` or `kafault explore` wrote.
-- docs/replay.md explains them.

local kf = require "kafault"
local group_map = require "kafault.replay.group_map"
local member_map = require "kafault.replay.member_map"
local matcher = require "kafault.replay.matcher"
local read_steps = require "kafault.replay.steps"
local sequence = require "kafault.replay.sequence"

local LOOK_AGAIN_MS = 250
-- Longer than a default heartbeat interval, within which members learn of a rebalance.
local OPTIONAL_PATIENCE_MS = 5000

---@param step kafault.Step
---@param patience_ms integer
---@return integer
local function time_allowed_ms(step, patience_ms)
    local within_ms = step.within and kf.ms(step.within)
    return step.is_required and patience_ms + (within_ms or 0) or within_ms or OPTIONAL_PATIENCE_MS
end

---@param step kafault.Step
local function miss(step)
    if step.is_required then
        kf.skip(("%s did not recur; %s"):format(step.title, member_map.describe()))
    elseif step.keys.api ~= "OffsetCommit" then
        kf.log("passing over", step.title)
    end
    sequence.pass_over(step)
end

---@param value any
---@return any
local function with_token(value)
    if type(value) == "string" then
        return (value:gsub("{run}", kf.run_token() or "%0"))
    end
    for key, each in pairs(type(value) == "table" and value or {}) do
        value[key] = with_token(each)
    end
    return value
end

---@param kinds string[]
local function fail_if_diagnosed(kinds)
    for _, diagnosis in ipairs(kf.diagnoses()) do
        for _, kind in ipairs(kinds) do
            if diagnosis.kind == kind then
                kf.fail(("%s has recurred: %s"):format(kind, diagnosis.message))
            end
        end
    end
end

---@param kinds string[]
---@return kafault.Task
local function watch_for(kinds)
    -- With no other fault, this one shows that a consumer was there to be judged.
    kf.rule { api = "heartbeat,Fetch", times = 1 }
    return kf.spawn(function()
        while true do
            kf.sleep "500ms"
            fail_if_diagnosed(kinds)
        end
    end)
end

---@param steps kafault.Step[]
local function skip_unless_any_acted(steps)
    local first
    for _, step in ipairs(steps) do
        if step.kind == "fault" or step.kind == "down" or step.kind == "leaves" then
            if step.has_acted or step.caught_ms then
                return
            end
            first = first or step
        end
    end
    if first then
        kf.skip(("no fault recurred, from %s on; %s"):format(first.title, member_map.describe()))
    end
end

---@param plan kafault.Plan
return function(plan)
    plan = with_token(plan)
    local args = kf.args {
        group = { default = plan.group, help = "the group; by default the first seen" },
        patience = { default = plan.patience or "60s", type = "time", help = "for a step that must recur" },
    }
    local steps = read_steps(plan)
    group_map.begin(plan, args.group)
    member_map.begin(plan.members or {})
    sequence.begin(steps)
    matcher.arm(steps)
    local watcher = plan.unforced and watch_for(plan.unforced)

    kf.sleep "1ms"
    local had_command = #kf.instances() > 0
    local function command_has_ended()
        return had_command and #kf.instances() == 0
    end

    for _, step in ipairs(steps) do
        local function is_behind()
            sequence.advance(true)
            return sequence.current() ~= step
        end
        while not step.passed and not is_behind() do
            local late_ms = kf.now() - sequence.due_ms()
            local keeps_others_waiting = sequence.let_go_of_overdue() and not step.is_required
            if late_ms >= time_allowed_ms(step, kf.ms(args.patience)) or keeps_others_waiting then
                miss(step)
            elseif command_has_ended() and not sequence.has_more_to_require() then
                sequence.pass_over(step)
            else
                local wait_ms = late_ms < 0 and math.min(-late_ms, LOOK_AGAIN_MS) or LOOK_AGAIN_MS
                kf.await(is_behind, { what = step.title, within = wait_ms .. "ms", optional = true })
            end
        end
    end
    skip_unless_any_acted(steps)
    kf.await(command_has_ended, { within = plan.linger or "0s", optional = true })
    if watcher then
        watcher:cancel()
        fail_if_diagnosed(plan.unforced)
    end
    if plan.reads and group_map.live().fetched_bytes == 0 then
        kf.skip "no record was read, and the recorded group had input; give it some, as with --feed"
    end
end
