-- A consumer group, which need not have been seen yet.

local class = require "kafault.class"
local fault = require "kafault.fault"
local member_named = require "kafault.member"
local native = require "kafault.native"
local problem = require "kafault.problem"
local subscription = require "kafault.subscription"
local wait = require "kafault.wait"

local MOST_DESCRIBED = 8

---@class kafault.Group
local Group = {}

---@param group kafault.Group
---@return string?
local function id_of(group)
    if not rawget(group, "id") then
        rawset(group, "id", native.seen().groups[1])
    end
    return rawget(group, "id")
end

---@param group kafault.Group
---@param goal string With %s for the group.
---@param ready fun(state: table): any, integer?
---@param options kafault.WaitOptions
---@return any
local function await(group, goal, ready, options)
    return wait.till({
        what = goal:format(id_of(group) and "group " .. group.id or "a group"),
        ready = function()
            local state = native.group(id_of(group))
            if state then
                return ready(state)
            end
        end,
        state = function()
            return group:describe()
        end,
    }, options)
end

local metatable = class("group", Group, {
    id = function(self)
        if not id_of(self) then
            self:await_seen()
        end
        return id_of(self)
    end,
    protocol = function(self)
        return (native.group(id_of(self)) or {}).protocol
    end,
    has_id = function(self)
        return (native.group(id_of(self)) or {}).has_id
    end,
    fetched_bytes = function(self)
        return (native.group(id_of(self)) or {}).fetched_bytes or 0
    end,
})

---The members that the coordinator counts, in the order that they first joined.
---@return kafault.Member[]
function Group:members()
    local members = {}
    for index, name in ipairs(native.members(id_of(self))) do
        members[index] = member_named(self, name)
    end
    return members
end

---@param selector string A name, member id, instance id or client id; leader; owner:TOPIC/PARTITION.
---@return kafault.Member?
function Group:member(selector)
    return member_named(self, native.select(id_of(self), tostring(selector)))
end

---@return kafault.Member?
function Group:leader()
    return self:member "leader"
end

---@param topic string
---@param partition integer
---@return kafault.Member?
function Group:owner(topic, partition)
    if type(topic) ~= "string" or math.type(partition) ~= "integer" then
        problem.mistake('write group:owner("TOPIC", PARTITION)')
    end
    return self:member(("owner:%s/%d"):format(topic, partition))
end

---@param topic string
---@param partition integer
---@return integer? offset
function Group:committed(topic, partition)
    if type(topic) ~= "string" or math.type(partition) ~= "integer" then
        problem.mistake('write group:committed("TOPIC", PARTITION)')
    end
    return native.committed(id_of(self), topic, partition)
end

---@return integer? broker
function Group:coordinator()
    return native.coordinator(id_of(self))
end

---@param event kafault.GroupEvent
---@param handler function
---@return kafault.Subscription
function Group:on(event, handler)
    return subscription.add(self, event, handler)
end

---The rebalances that have ended.
---@return kafault.Rebalance[]
function Group:rebalances()
    local state = native.group(id_of(self))
    local rebalances = {}
    for number = state and state.forgotten + 1 or 1, state and state.rebalances or 0 do
        rebalances[#rebalances + 1] = native.rebalance(self.id, number)
    end
    return rebalances
end

---How many rebalances have ended, those that --history has forgotten included.
---@return integer
function Group:rebalance_count()
    return (native.group(id_of(self)) or { rebalances = 0 }).rebalances
end

---@return boolean
function Group:is_stable()
    local state = native.group(id_of(self))
    return state ~= nil and state.size > 0 and not state.rebalancing
end

---@return boolean
function Group:is_fetching()
    return self:is_stable() and native.unfetched(self.id) == 0
end

---@param member kafault.Member
---@return string
local function describe_member(member)
    local count = #member.partitions
    local killed = member.killed_by and ", killed" or ""
    return ("%s (%d partition%s%s)"):format(member.name, count, count == 1 and "" or "s", killed)
end

---What the group looks like now, in one line.
---@return string
function Group:describe()
    local state = native.group(id_of(self))
    if not state then
        local seen = native.seen()
        if seen.clients == 0 then
            return "no client has come through the proxy; is the application's bootstrap address the proxy's?"
        elseif #seen.groups == 0 then
            return "no group has come through the proxy"
        end
        return native.explain_unknown("group", self.id, seen.groups)
    end
    local members = {}
    for index, member in ipairs(self:members()) do
        members[math.min(index, MOST_DESCRIBED + 1)] = index > MOST_DESCRIBED and "..." or describe_member(member)
    end
    return ("group %s is %s with %d member%s%s"):format(
        self.id,
        state.rebalancing and "rebalancing" or state.size > 0 and "stable" or "empty",
        state.size,
        state.size == 1 and "" or "s",
        #members > 0 and ": " .. table.concat(members, ", ") or ""
    )
end

---Waits until the group's first request has come through the proxy.
---@param options? kafault.WaitOptions
---@return true?
function Group:await_seen(options)
    return await(self, "%s to come through the proxy", function()
        return true
    end, wait.options(options))
end

---Waits until every member has its assignment, and any killed member is removed or revived.
---@param options? { members?: integer, calm?: string, within?: string, optional?: boolean }
---@return kafault.Rebalance? latest
function Group:await_stable(options)
    options = wait.options(options, "members", "calm")
    local members, calm_ms = options.members, options.calm and wait.ms(options.calm) or 0
    if members and not (math.type(members) and math.tointeger(members)) then
        problem.mistake("members must be a whole number")
    end
    local size = members and (" with %d member%s"):format(members, members == 1 and "" or "s") or ""
    return await(self, "%s to be stable" .. size, function(state)
        local is_met, wait_ms = native.reaches(self.id, members, calm_ms)
        if not is_met then
            return nil, wait_ms
        end
        return native.rebalance(self.id, state.rebalances) or { cause = {}, moved = {}, paused = {} }
    end, options)
end

---Waits for the end of the next rebalance, or of the one after the first `after`.
---@param options? { after?: integer, within?: string, optional?: boolean }
---@return kafault.Rebalance?
function Group:await_rebalance(options)
    options = wait.options(options, "after")
    local before = options.after or (native.group(id_of(self)) or { rebalances = 0 }).rebalances
    return await(self, "%s to rebalance", function(state)
        return state.rebalances > before and native.rebalance(self.id, math.max(before, state.forgotten) + 1)
    end, options)
end

---Waits until the group is stable and each partition has been fetched by its new owner.
---@param options? kafault.WaitOptions
---@return true?
function Group:await_fetching(options)
    return await(self, "%s to fetch all its partitions", function()
        return self:is_fetching()
    end, wait.options(options))
end

---@param group kafault.Group
local function needs_offsets(group)
    if group.protocol == "share" then
        problem.skip "a share group commits no offsets"
    end
end

---Waits until the group has committed that offset, or a later one.
---@param options { topic: string, partition: integer, offset: integer, within?: string, optional?: boolean }
---@return true?
function Group:await_commit(options)
    options = wait.options(options, "topic", "partition", "offset")
    local topic, partition, offset = options.topic, options.partition, options.offset
    if type(topic) ~= "string" or math.type(partition) ~= "integer" or math.type(offset) ~= "integer" then
        problem.mistake('write group:await_commit { topic = "orders", partition = 0, offset = 100 }')
    end
    local goal = (" to commit offset %d of %s/%d"):format(offset, topic, partition):gsub("%%", "%%%%")
    return await(self, "%s" .. goal, function()
        needs_offsets(self)
        return native.has_passed(self.id, topic, partition, offset)
    end, options)
end

---Waits until the group has committed every record that its partitions hold now.
---@param options? kafault.WaitOptions
---@return true?
function Group:await_caught_up(options)
    local began_ms, ends = native.now(), nil
    return await(self, "%s to catch up", function()
        needs_offsets(self)
        ends = ends or native.ends(self.id, began_ms)
        for _, each in ipairs(ends or {}) do
            if not native.has_passed(self.id, each.topic, each.partition, each.offset) then
                return false
            end
        end
        return ends ~= nil
    end, wait.options(options))
end

function metatable.__eq(one, other)
    return getmetatable(one) == getmetatable(other) and id_of(one) == id_of(other)
end

local groups = {}

---@param ids string[]
---@return kafault.Group[]
local function with_ids(ids)
    fault.named_groups[""] = true
    local all = {}
    for index, id in ipairs(ids) do
        all[index] = setmetatable({ id = id }, metatable)
    end
    return all
end

---@return kafault.Group[]
function groups.all()
    return with_ids(native.seen().groups)
end

---@return kafault.Group[]
function groups.readers()
    return with_ids(native.seen().readers)
end

---@param id string? Without it, the first group seen.
---@return kafault.Group
function groups.named(id)
    if id ~= nil and type(id) ~= "string" then
        problem.mistake("a group id is a string, not a " .. type(id))
    end
    fault.named_groups[id or ""] = true
    return setmetatable({ id = id }, metatable)
end

return groups
