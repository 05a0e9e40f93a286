-- Runs the main flow and the tasks, each in a coroutine. After any event, all look again at what they wait for.

local native = require "kafault.native"
local problem = require "kafault.problem"
local random = require "kafault.random"

local create, resume, status, close = coroutine.create, coroutine.resume, coroutine.status, coroutine.close

---@class kafault.Flow
---@field thread thread
---@field random kafault.RandomStream
---@field started? boolean
---@field ended? boolean
---@field cancelled? boolean
---@field results? table
---@field wake_ms? integer When it wants to look again at the latest, on the script's clock.
---@field goal? kafault.Wait What it waits for, or last did.

local scheduler = {
    ---@type kafault.Flow?
    current = nil,
    ---Set by whatever may have changed what another flow waits for.
    progressed = false,
}

---@type kafault.Flow[]
local flows = {}
-- Not forked from the main flow's, whose numbers would then depend on how often functions were called.
local outside_flows = random.stream "outside"

---The stream of the flow that is running.
---@return kafault.RandomStream
function scheduler.random()
    return scheduler.current and scheduler.current.random or outside_flows
end

---@param stream kafault.RandomStream
---@param body function
---@param ... any
---@return kafault.Flow
function scheduler.add(stream, body, ...)
    local arguments = table.pack(...)
    local flow = { random = stream }
    flow.thread = create(function()
        flow.results = table.pack(body(table.unpack(arguments, 1, arguments.n)))
    end)
    flows[#flows + 1] = flow
    scheduler.progressed = true
    return flow
end

---@param thread thread
---@param ... any
---@return kafault.Problem? problem
---@return any first_result
function scheduler.resume(thread, ...)
    native.enter(thread)
    local ran, result = resume(thread, ...)
    native.enter(nil)
    if ran then
        return nil, result
    end
    native.raise_memory_limit()
    return problem.describe(result, thread)
end

---@param flow kafault.Flow
---@return kafault.Problem?
local function advance(flow)
    local trouble
    if not flow.cancelled and status(flow.thread) == "suspended" then
        scheduler.current, flow.started, flow.wake_ms = flow, true, nil
        trouble = scheduler.resume(flow.thread)
        scheduler.current = nil
    end
    if not trouble and (flow.cancelled or status(flow.thread) == "dead") then
        flow.ended, scheduler.progressed = true, true
        local closed, raised = close(flow.thread)
        trouble = not closed and problem.describe(raised, flow.thread) or nil
    end
    return trouble
end

---New flows go first, so that an event's handlers have run before a wait for the same event returns.
---@return kafault.Problem?
local function advance_all()
    local round = table.move(flows, 1, #flows, 1, {})
    local was_started = {}
    for index, flow in ipairs(round) do
        was_started[index] = flow.started or false
    end
    for _, started in ipairs { false, true } do
        for index, flow in ipairs(round) do
            local trouble = was_started[index] == started and advance(flow)
            if trouble then
                return trouble
            end
        end
    end
    local remaining = {}
    for _, flow in ipairs(flows) do
        remaining[#remaining + 1] = not flow.ended and flow or nil
    end
    flows = remaining
end

---Runs until every flow waits or has ended.
---@return kafault.Problem? problem
---@return integer? wake_in_ms Nil if none is left.
function scheduler.run()
    repeat
        scheduler.progressed = false
        local trouble = advance_all()
        if trouble then
            return trouble
        end
    until not scheduler.progressed
    local soonest_ms
    for _, flow in ipairs(flows) do
        soonest_ms = math.min(soonest_ms or math.maxinteger, flow.wake_ms or 0)
    end
    return nil, soonest_ms and math.max(soonest_ms - native.now(), 1)
end

---@param goal kafault.Wait
---@return string
function scheduler.describe_goal(goal)
    return "waiting for " .. goal.what .. (goal.state and "; " .. goal.state() or "")
end

---What the oldest flow waits for.
---@return string
function scheduler.describe()
    local goal = flows[1] and flows[1].goal
    return goal and scheduler.describe_goal(goal) or "running"
end

return scheduler
