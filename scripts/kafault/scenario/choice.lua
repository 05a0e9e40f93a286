-- Which group a scenario is for, and when it is ready.

local kf = require "kafault"
local limits = require "kafault.scenario.limits"

-- An application may read a table or its configuration before it joins.
local UNGROUPED_PATIENCE = "10s"
-- Before a reader that commits nothing is taken for the application.
local ANONYMOUS_CALM = "5s"
-- For the other groups to settle and show their work, once the first has.
local RIVALS_PATIENCE_MS = 10000
-- Fetches are counted twice a second.
local COUNTED_AFTER_MS = 1000
-- How many times as much as any other the working group must have fetched.
local CLEAR_LEAD = 3

local choice = {}

---@param groups kafault.Group[]
---@param is_wanted fun(group: kafault.Group): any
---@return kafault.Group[]
local function those(groups, is_wanted)
    local wanted = {}
    for _, group in ipairs(groups) do
        wanted[#wanted + 1] = is_wanted(group) and group or nil
    end
    return wanted
end

---@param group kafault.Group
---@return boolean
local function has_members(group)
    return #group:members() > 0
end

---@return kafault.Group[]
function choice.formed()
    return those(kf.groups(), has_members)
end

---@param groups kafault.Group[]
---@return string
local function describe(groups)
    local lines = {}
    for index, group in ipairs(groups) do
        lines[index] = group:describe()
    end
    return #lines > 0 and table.concat(lines, "; ") or kf.group():describe()
end

---@param readers kafault.Group
function choice.refuse_readers(readers)
    kf.skip(
        ("this needs a consumer group, and %s joins none, as with Flink or assign(); "):format(readers.id)
            .. "try crash-member, or a fault that names a reader"
    )
end

---Returns a function that ends the scenario once records have been read for a while with no group.
---@param args table<string, any>
---@return fun()
local function watch_ungrouped_reading(args)
    local before, since_ms, has_formed = kf.ungrouped_bytes(), nil, false
    local patience = args.within or UNGROUPED_PATIENCE
    return function()
        -- On a shared proxy, the reader may be anyone's.
        if has_formed or args.group and #kf.instances() == 0 then
            return
        end
        has_formed = #choice.formed() > 0
        local committing = those(kf.readers(), function(readers) return readers.has_id end)[1]
        if committing and not has_formed and not args.within then
            choice.refuse_readers(committing)
        end
        since_ms = since_ms or kf.ungrouped_bytes() > before and kf.now() or nil
        if since_ms and not has_formed and kf.now() - since_ms >= kf.ms(patience) then
            kf.skip(
                ("this needs a consumer group, and records have been fetched for %s with none, "):format(patience)
                    .. "as by Flink or assign(); if one forms later, give -a within=TIME"
            )
        end
    end
end

---@param group kafault.Group
---@param args table<string, any>
---@return any
local function is_calm(group, args)
    local calm = not args.members and args.calm or nil
    return group:await_stable { members = args.members, calm = calm, within = "0s", optional = true }
end

---Waits until the group, or without one any group, has settled.
---@param group kafault.Group?
---@param args table<string, any>
function choice.await_calm(group, args)
    local began_ms, limit_ms, formed_ms = kf.now(), kf.ms(args.within or limits.START), nil
    local watch = watch_ungrouped_reading(args)
    local what = ("%s to be stable %s"):format(
        group and "group " .. group.id or "a group",
        args.members and ("with %s member%s"):format(args.members, args.members == 1 and "" or "s")
            or "for " .. args.calm
    )
    local function groups()
        return group and { group } or choice.formed()
    end
    kf.await(function()
        local seen = groups()
        if #those(seen, function(each) return is_calm(each, args) end) > 0 then
            return true
        end
        if not (group and group.protocol == "assign") then
            watch()
        end
        if not args.within and #those(seen, has_members) > 0 then
            formed_ms = formed_ms or kf.now()
            limit_ms = math.max(limit_ms, formed_ms - began_ms + limits.rebalance_ms(seen) + kf.ms(args.calm))
        end
        if kf.now() - began_ms >= limit_ms then
            local limit = args.within or limits.as_time(limit_ms)
            kf.skip(("gave up after %s of waiting for %s; %s"):format(limit, what, describe(seen)))
        end
    end, { what = what, describe = function() return describe(groups()) end })
end

---@param group kafault.Group
---@return boolean
local function reads_input(group)
    for _, member in ipairs(group:members()) do
        for _, place in ipairs(member.partitions) do
            if place.topic == kf.input_topic() then
                return true
            end
        end
    end
    return false
end

---Narrows the groups by each preference that some of them meet.
---@param args table<string, any>
---@param protocol string?
---@return kafault.Group[] rivals The busiest first.
---@return string? why The last preference that ruled some out.
local function shortlist(args, protocol)
    local rivals, why = choice.formed(), nil
    local function prefer(reason, is_wanted)
        local wanted = those(rivals, is_wanted)
        if #wanted > 0 and #wanted < #rivals then
            rivals, why = wanted, reason
        end
    end
    prefer("it has the member " .. tostring(args.member), function(group)
        return args.member and args.member ~= "leader" and group:member(args.member)
    end)
    prefer("its protocol is " .. tostring(protocol), function(group)
        return group.protocol == protocol
    end)
    prefer("it reads " .. tostring(kf.input_topic()), reads_input)
    prefer("it is the only one of consumers", function(group)
        return group.protocol ~= "other"
    end)
    table.sort(rivals, function(a, b)
        return a.fetched_bytes > b.fetched_bytes or a.fetched_bytes == b.fetched_bytes and a.id < b.id
    end)
    return rivals, why
end

---@param rivals kafault.Group[]
---@return boolean
local function has_clear_lead(rivals)
    return rivals[1].fetched_bytes > 0 and rivals[1].fetched_bytes >= CLEAR_LEAD * rivals[2].fetched_bytes
end

---Waits a little for a group that is yet to join, to be assigned or to fetch.
---@param args table<string, any>
---@param protocol string?
local function await_evidence(args, protocol)
    local patience = math.min(RIVALS_PATIENCE_MS, kf.ms(args.within or limits.START)) .. "ms"
    local fetching_since_ms
    kf.await(function()
        local rivals = shortlist(args, protocol)
        if #rivals == 0 or kf.input_topic() and not reads_input(rivals[1]) then
            return false
        elseif #rivals == 1 then
            return rivals[1].protocol ~= "other"
        end
        local all_fetch = #those(rivals, function(group) return group:is_fetching() end) == #rivals
        fetching_since_ms = all_fetch and (fetching_since_ms or kf.now()) or nil
        return all_fetch and kf.now() - fetching_since_ms >= COUNTED_AFTER_MS and has_clear_lead(rivals)
    end, { what = "one group to show that it does the work", within = patience, optional = true })
end

---Waits for a group to form, or else for readers that have settled without one.
---@param args table<string, any>
---@return kafault.Group?
local function await_readers(args)
    local readers
    kf.await(function()
        readers = #choice.formed() == 0 and those(kf.readers(), function(each)
            local calm = each.has_id and args.calm or ANONYMOUS_CALM
            return each:await_stable { members = args.members, calm = calm, within = "0s", optional = true }
        end)[1] or nil
        return readers or #choice.formed() > 0
    end, { what = "a group or a reader", within = args.within or limits.START, optional = true })
    return readers
end

---@param args table<string, any>
---@param protocol string?
---@return kafault.Group
local function choose(args, protocol)
    local readers = protocol == "assign" and await_readers(args)
    if readers then
        return readers
    end
    choice.await_calm(nil, args)
    await_evidence(args, protocol)
    local rivals, why = shortlist(args, protocol)
    if #rivals == 0 then
        kf.skip "every member has left its group before the scenario could begin"
    elseif #rivals > 1 and not has_clear_lead(rivals) then
        local amounts = {}
        for index, group in ipairs(rivals) do
            amounts[index] = ("%s has fetched %d bytes"):format(group.id, group.fetched_bytes)
        end
        kf.skip(("no one group does the work (%s); choose with -a group=ID"):format(table.concat(amounts, ", ")))
    end
    local count = #choice.formed()
    if count > 1 then
        why = #rivals > 1 and "it has fetched the most" or why
        kf.log(("of %d groups, taking %s, since %s; -a group=ID takes another"):format(count, rivals[1].id, why))
    end
    return rivals[1]
end

---Waits until the group that the scenario is for is stable and reading.
---@param args table<string, any>
---@param protocol string? One to prefer. With "assign", readers that join no group will do.
---@return kafault.Group
function choice.await_group(args, protocol)
    local group = args.group and kf.group(args.group) or choose(args, protocol)
    choice.await_calm(group, args)
    if group.protocol == "assign" and protocol ~= "assign" then
        choice.refuse_readers(group)
    end
    -- An application may have paused some partitions for good.
    group:await_fetching { within = "5s", optional = true }
    if not group:is_stable() then
        choice.await_calm(group, args)
    end
    return group
end

return choice
