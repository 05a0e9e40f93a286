-- Plays the steps of a script that `kafault replay --emit` or `kafault explore` wrote.
-- docs/replay.md explains them.

local kf = require "kafault"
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

---@param plan kafault.Plan
return function(plan)
    local args = kf.args {
        group = { default = plan.group, help = "the group; by default the first seen" },
        patience = { default = plan.patience or "60s", type = "time", help = "for a step that must recur" },
    }
    local steps = read_steps(plan)
    member_map.begin(args.group, plan.members or {}, plan.readers)
    sequence.begin(steps)
    matcher.arm(steps)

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
                return
            else
                local wait_ms = late_ms < 0 and math.min(-late_ms, LOOK_AGAIN_MS) or LOOK_AGAIN_MS
                kf.await(is_behind, { what = step.title, within = wait_ms .. "ms", optional = true })
            end
        end
    end
    kf.await(command_has_ended, { within = plan.linger or "0s", optional = true })
end
