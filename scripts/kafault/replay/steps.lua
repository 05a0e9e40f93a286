-- Checks a plan, and turns its entries into steps.

---@class kafault.Plan
---@field [integer] table Each a kind, and then keys.
---@field group? string
---@field groups? kafault.Part[] The first is `group`.
---@field unforced? string[] Kinds of diagnosis that must not recur.
---@field reads? boolean Whether a run in which no record is read has tested nothing.
---@field readers? boolean Whether readers that join no group will do.
---@field members? string[] Their client ids or instance ids, by number; "" where that tells nothing.
---@field patience? string
---@field linger? string

---@class kafault.Step
---@field kind "joins"|"sends"|"stable"|"fault"|"down"|"leaves"|"starts"|"end"
---@field number integer
---@field title string
---@field keys table<string, any> Those that are not among the fields here.
---@field member? integer
---@field process? integer The member whose process sends the call.
---@field other_than? integer A member that does not.
---@field group? integer An index into the plan's `groups`.
---@field or_else? string The kill that stands in for a signal.
---@field coordinator? integer The broker that coordinated the recorded group.
---@field wait? string
---@field early? boolean Its fault may hit during its `wait`.
---@field within? string
---@field id? integer
---@field is_required boolean
---@field is_call boolean
---@field is_reply boolean The call is a client's reaction, so it can be counted; others just recur.
---@field is_open? boolean Its turn has come.
---@field caught_ms? integer When its call arrived.
---@field held_ms? integer Since when that has been held.
---@field passed? boolean
---@field has_acted? boolean
---@field faults kafault.Fault[]

local OWN_KEYS = {
    member = true, process = true, other_than = true, group = true, or_else = true, coordinator = true,
    wait = true, early = true, within = true, id = true, optional = true,
}

-- A fault takes a rule's keys, which are checked when it is armed.
local KEYS = {
    joins = "replaces",
    sends = "api races",
    stable = "members fetching leader live records",
    fault = false,
    down = "broker duration",
    leaves = "reason",
    starts = "twin_of keeps_number",
    ["end"] = "",
}

local NEEDED = { joins = "member", sends = "member api", down = "broker duration", leaves = "member", ["end"] = "id" }

local REACTIONS = { FindCoordinator = true, JoinGroup = true, SyncGroup = true, LeaveGroup = true,
    OffsetFetch = true, ListOffsets = true }

---@param entry table
---@param number integer
---@return string
local function title_of(entry, number)
    local words = {}
    for key, value in pairs(entry) do
        if key ~= 1 and key ~= "wait" and key ~= "early" and key ~= "within" and type(value) ~= "table" then
            words[#words + 1] = ("%s=%s"):format(key, value)
        end
    end
    table.sort(words)
    return ("step %d (%s%s%s)"):format(number, entry[1], #words > 0 and " " or "", table.concat(words, " "))
end

---@param entry any
---@param number integer
---@return kafault.Step
local function read(entry, number)
    local kind = type(entry) == "table" and entry[1]
    if KEYS[kind] == nil then
        error(("step %d must begin with joins, sends, stable, fault, down, leaves, starts or end"):format(number), 0)
    end
    local step = { kind = kind, number = number, title = title_of(entry, number), keys = {}, faults = {} }
    for key, value in pairs(entry) do
        if OWN_KEYS[key] then
            step[key] = value
        elseif key ~= 1 and KEYS[kind] and not (" " .. KEYS[kind] .. " "):find(" " .. key .. " ", 1, true) then
            error(("%s takes no %s"):format(step.title, key), 0)
        elseif key ~= 1 then
            step.keys[key] = value
        end
    end
    for key in (NEEDED[kind] or ""):gmatch "%S+" do
        assert(entry[key], ("%s needs %s"):format(step.title, key))
    end
    if step.member and math.type(step.member) ~= "integer" then
        error(("in %s, a member is a number: 1 for the first to join"):format(step.title), 0)
    end
    -- Scripts cannot look into calls that carry credentials.
    local api = step.keys.api
    step.is_call = kind == "joins" or api ~= nil and not api:find "Sasl"
    step.is_reply = REACTIONS[api] or false
    step.is_required = kind ~= "sends" and not entry.optional
    return step
end

---@param plan kafault.Plan
---@return kafault.Step[]
return function(plan)
    local steps, ids = {}, {}
    for number, entry in ipairs(plan) do
        local step = read(entry, number)
        if step.kind == "end" then
            step.faults = assert(ids[step.id], step.title .. " follows no step with that id").faults
        elseif step.id then
            ids[step.id] = step
        end
        steps[number] = step
    end
    return steps
end
