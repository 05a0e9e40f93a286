-- What the scenarios share: picking a group and a victim, and the steps that many of them take.

local choice = require "kafault.scenario.choice"
local kf = require "kafault"
local limits = require "kafault.scenario.limits"
local presence = require "kafault.scenario.presence"

local scenario = {}

---Declares a scenario's own arguments together with those that pick its group.
---@param own table<string, kafault.Argument>
---@return table<string, any>
function scenario.group_args(own)
    own.group = { help = "the group; by default the one that does the work" }
    own.members = { type = "number", help = "start once it is stable with this many members" }
    own.calm = { default = "3s", type = "time", help = "without members, start after this much calm" }
    own.within = { type = "time", help = "the limit of each wait; by default from the group's timeouts" }
    return kf.args(own)
end

---As `group_args`, for a scenario with a victim.
---@param own table<string, kafault.Argument>
---@return table<string, any>
function scenario.args(own)
    own.member = { help = "the victim: a name, leader or owner:TOPIC/PARTITION" }
    return scenario.group_args(own)
end

---@param count integer
---@param why string
function scenario.need_local_brokers(count, why)
    -- `kafault scenarios` runs a script up to its first wait, to learn its arguments.
    kf.sleep "1ms"
    if kf.local_brokers() < count then
        kf.skip(why)
    end
end

---So that a fault meets records, and some have shown what the application does without one.
---@param args table<string, any>
local function await_records(args)
    local has_input = kf.input_topic() and kf.await(function()
        return kf.records().fed > 0
    end, { what = "the first input", within = args.within, optional = true })
    if has_input then
        -- Some sinks are read only at the end, and a run may have none.
        kf.await(function()
            return kf.records().handled > 0
        end, { what = "the first output", within = "2s", optional = true })
    end
end

---Waits until the group has formed and is reading, and fills in the limits of `args`.
---@param args table<string, any>
---@param protocol string? One to prefer. With "assign", readers that join no group will do.
---@return kafault.Group
function scenario.group(args, protocol)
    if not args.group and kf.must_name_group() then
        error("kafault proxy does not guess a group to harm; name one with -a group=ID, or give --only-group", 0)
    end
    local group = choice.await_group(args, protocol)
    limits.fill_in(args, { group })
    await_records(args)
    presence.note_members(group)
    return group
end

---For a scenario that needs no group: whether one forms soon after the first client comes.
---@param args table<string, any>
---@return boolean
function scenario.has_group(args)
    local within = args.within or limits.START
    if not kf.await_client { within = within, optional = true } then
        kf.skip(("gave up after %s of waiting for a client to come through the proxy"):format(within))
    end
    return args.group ~= nil or args.members ~= nil or kf.await(function()
        return #choice.formed() > 0
    end, { what = "a group to form", within = "5s", optional = true }) or false
end

---By default the victim is the first member that has partitions and comes through the proxy.
---@param args table<string, any>
---@param protocol string? One to prefer. With "assign", readers that join no group will do.
---@return kafault.Member victim
---@return kafault.Group group
function scenario.victim(args, protocol)
    local group = scenario.group(args, protocol)
    if args.member then
        local expectation = ("there is a member %s; %s"):format(args.member, group:describe())
        return kf.expect(group:member(args.member), expectation), group
    end
    local victim
    for _, member in ipairs(group:members()) do
        if not member.bypasses and (not victim or #victim.partitions == 0) then
            victim = member
        end
    end
    return victim or kf.skip(("no member of group %s comes through the proxy"):format(group.id)), group
end

---Those that come through the proxy, by name, so that a seed always picks the same one.
---@param group kafault.Group
---@return kafault.Member[]
function scenario.reachable_members(group)
    local members = {}
    for _, member in ipairs(group:members()) do
        members[#members + 1] = not member.bypasses and member or nil
    end
    table.sort(members, function(a, b)
        return a.name < b.name
    end)
    return members
end

---@param victim kafault.Member
---@return kafault.Member
function scenario.other_than(victim)
    for _, member in ipairs(scenario.reachable_members(victim.group)) do
        if member ~= victim then
            return member
        end
    end
    return kf.skip "this needs two members that come through the proxy"
end

---@param group kafault.Group
function scenario.needs_commits(group)
    if group.protocol == "share" or group.protocol == "other" then
        kf.skip("a group whose protocol is " .. group.protocol .. " has no committed offsets")
    end
end

---Whether a signal can reach it, and no other member.
---@param victim kafault.Member
---@return boolean
function scenario.has_own_process(victim)
    for _, member in ipairs(victim.group:members()) do
        if member ~= victim and member.instance == victim.instance then
            return false
        end
    end
    return victim.instance ~= nil
end

---@param lists { Partitions: integer[] }[] As in a heartbeat.
---@return integer
function scenario.count_partitions(lists)
    local count = 0
    for _, list in ipairs(lists) do
        count = count + #list.Partitions
    end
    return count
end

---@param names string[]
---@param wanted string? Some of them, comma-separated.
---@return string[]
function scenario.chosen_from(names, wanted)
    local all, chosen = "," .. table.concat(names, ",") .. ",", {}
    for name in (wanted or all):gmatch "[^,%s]+" do
        if not all:find("," .. name .. ",", 1, true) then
            error(("unknown name %q; choose from %s"):format(name, table.concat(names, ", ")), 2)
        end
        chosen[#chosen + 1] = name
    end
    return chosen
end

---A follower's rejoin may come to nothing, but a classic leader's is always a rebalance.
---Waits until that has begun.
---@param group kafault.Group
---@param args table<string, any>
function scenario.make_leader_rejoin(group, args)
    -- Repeated, as a coordinator would: librdkafka ignores one that meets its own rebalance callback.
    local leader = group:leader()
    local rule = kf.rule { api = "Heartbeat", member = leader, error = "REBALANCE_IN_PROGRESS" }
    local before = group:rebalance_count()
    presence.await(leader, function()
        return rule:hits() > 0 and (not group:is_stable() or group:rebalance_count() > before)
    end, { what = "the leader to rejoin", within = args.within })
    rule:remove()
end

---Returns a function that tells, in a stable group, whether the member has lost its place since now.
---@param member kafault.Member
---@return fun(): boolean
function scenario.watch_place(member)
    local id, group = member.member_id, member.group
    local seen, has_expired = group:rebalance_count(), false
    return function()
        -- Where the client makes its id, it comes back with the same one.
        while seen < group:rebalance_count() do
            local cause = group:await_rebalance({ after = seen }).cause
            has_expired = has_expired or cause.kind == "session-expired" and cause.member == member.name
            seen = seen + 1
        end
        return has_expired or member.member_id ~= id
    end
end

---Waits for the request that a fault is for. Without one, the scenario has tested nothing.
---@param fault kafault.Fault
---@param what string That request.
---@param args table<string, any>
---@param member kafault.Member? Who is to send it.
---@param hits integer? By default 1.
function scenario.await_request(fault, what, args, member, hits)
    local within = args.request_within or args.within
    for hit = 1, hits or 1 do
        local has_come = presence.await(member, function()
            return fault:hits() >= hit
        end, { what = what, within = within, optional = true })
        if not has_come then
            kf.skip(("gave up after %s of waiting for %s"):format(within, what))
        end
    end
end

---Waits for a call that must follow from what the scenario has done.
---@param fault kafault.Fault
---@param what string That call.
---@param args table<string, any>
---@param member kafault.Member? Who is to make it.
function scenario.await_reaction(fault, what, args, member)
    presence.await(member, function()
        return fault:hits() > 0
    end, { what = what, within = args.within })
end

---After a member's removal, waits until any others have its partitions and read them.
---@param group kafault.Group
---@param args table<string, any>
function scenario.await_takeover(group, args)
    kf.await(function()
        return #group:members() == 0 or group:await_stable { within = "0s", optional = true }
    end, {
        what = ("group %s to be stable"):format(group.id),
        within = args.within,
        describe = function()
            return group:describe()
        end,
    })
    if #group:members() > 0 then
        group:await_fetching { within = "5s", optional = true }
    end
end

---Waits until the member is in a stable group, or a consumer that its application made in its place.
---@param member kafault.Member
---@param args table<string, any>
---@return kafault.Member returned
function scenario.await_return(member, args)
    local returned = presence.await(member, function()
        return member.group:is_stable() and (presence.replacement(member) or member.member_id and member)
    end, { what = member.name .. " to be back in a stable group", within = args.within })
    if returned ~= member then
        kf.log(returned, "has taken the place of", member)
    end
    return returned
end

---Evicts the member, and lets it back in, at once or after `down`.
---@param victim kafault.Member
---@param args table<string, any>
---@param down string?
---@return kafault.Member returned
function scenario.bounce(victim, args, down)
    victim:kill { mode = "evict" }
    victim:await_removal { within = args.within }
    kf.sleep(down or "0s")
    victim:revive()
    return scenario.await_return(victim, args)
end

---A rule that is hit once the coordinator takes one of the member's heartbeats.
---@param member kafault.Member
---@param options { optional?: boolean }
---@return kafault.Fault
function scenario.accepted_heartbeat(member, options)
    return kf.rule {
        api = "heartbeat",
        on = "response",
        member = member,
        times = 1,
        optional = options.optional,
        -- Several proxies can run no function, so there the group's state alone shows a refusal.
        delay = kf.proxies() > 1 and "0ms" or nil,
        when = kf.proxies() == 1 and function(response)
            return response.ErrorCode == 0
        end or nil,
    }
end

---Waits until its coordinator accepts it: a removal shows only at the member's next request.
---@param member kafault.Member
---@param args table<string, any>
---@return kafault.Member returned
function scenario.await_heartbeat(member, args)
    -- Optional, since it only watches: a member that has quit is no fault that failed to fire.
    local accepted = scenario.accepted_heartbeat(member, { optional = true })
    presence.await(member, function()
        return accepted:hits() > 0 or presence.replacement(member)
    end, { what = "the coordinator to accept a heartbeat of " .. member.name, within = args.within })
    accepted:remove()
    return scenario.await_return(member, args)
end

---Waits until a group that was cut off is whole again.
---@param group kafault.Group
---@param members kafault.Member[] Those that it had.
---@param args table<string, any>
function scenario.await_recovery(group, members, args)
    for _, member in ipairs(members) do
        scenario.await_heartbeat(member, args)
    end
    group:await_fetching { within = "5s", optional = true }
end

return scenario
