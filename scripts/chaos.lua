-- Strike random members with random faults, for a long run in staging.
--
-- Each victim gets one fault, and must be back in a stable group, or have quit, before the next is
-- chosen. --seed decides the order. One member is always spared, unless it is the only one. Every fault
-- is undone, so the group should end with every partition being read.

local kf = require "kafault"
local scenario = require "kafault.scenario"

local args = scenario.group_args {
    duration = { default = "10m", type = "time", help = "begin no fault after this long" },
    longest = { default = "10s", type = "time", help = "the most that one fault lasts" },
    rest = { default = "5s", type = "time", help = "between two faults" },
    victims = { default = 1, help = "how many at a time" },
    faults = { help = "only these, comma-separated; the script lists them" },
}

---@type table<string, table<string, any>> A rule's keys, by the fault's name.
local FAULTS = {
    disconnect = { kill = "disconnect" },
    silence = { kill = "silence" },
    evict = { kill = "evict" },
    ["slow-heartbeats"] = { api = "heartbeat", delay = "400ms", jitter = "300ms" },
    ["slow-fetches"] = { api = "Fetch,ShareFetch", on = "response", delay = "500ms", jitter = "400ms" },
    ["failed-commits"] = { api = "OffsetCommit", error = "COORDINATOR_LOAD_IN_PROGRESS" },
    ["lost-answers"] = { api = "heartbeat,OffsetCommit", on = "response", drop = "close", chance = 0.3 },
    ["no-coordinator"] = { outage = "coordinator" },
}

local names = {}
for name in pairs(FAULTS) do
    names[#names + 1] = name
end
table.sort(names)
names = scenario.chosen_from(names, args.faults)

local group = scenario.group(args)
local ends_ms = kf.now() + kf.ms(args.duration)
local armed, strikes = {}, 0

---@param draw number From 0 to 1.
---@return kafault.Member?
local function choose_victim(draw)
    local free = {}
    for _, member in ipairs(scenario.reachable_members(group)) do
        free[#free + 1] = not armed[member] and member or nil
    end
    return (#free > 1 or not next(armed)) and free[math.floor(draw * #free) + 1] or nil
end

---@param victim kafault.Member
local function await_return_or_end(victim)
    local accepted = scenario.accepted_heartbeat(victim, { optional = true })
    kf.await(function()
        return victim.has_quit or accepted:hits() > 0 and victim.member_id and group:is_stable()
    end, { what = victim.name .. " to be back in a stable group", within = args.within })
    accepted:remove()
end

local function wreak()
    while kf.now() < ends_ms do
        local name, length, draw = kf.pick(names), kf.random(1, kf.ms(args.longest)) .. "ms", kf.random()
        local victim = choose_victim(draw)
        if victim then
            armed[victim], strikes = true, strikes + 1
            kf.log(name, "for", length, "on", victim)
            local rule = { member = victim, optional = true }
            for key, value in pairs(FAULTS[name]) do
                rule[key] = value
            end
            local fault = kf.rule(rule)
            kf.sleep(length)
            fault:remove()
            await_return_or_end(victim)
            armed[victim] = nil
        end
        kf.sleep(victim and args.rest or "1s")
    end
end

local tasks = {}
for index = 1, args.victims do
    tasks[index] = kf.spawn(wreak)
end
for _, task in ipairs(tasks) do
    task:await()
end
group:await_fetching { within = args.within }
kf.log("the chaos is over after", strikes, "faults")
