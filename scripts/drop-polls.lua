-- Let one member's fetches and commits get nowhere.
--
-- With `starve` its fetches come back empty and its commits are told to retry: it reads nothing,
-- stays in the group and resumes afterwards. With `stall` both are swallowed. Its heartbeats then
-- wait behind the commit, so it is expelled, and it rejoins afterwards. Neither makes an application
-- exceed max.poll.interval.ms; see missed-poll for that.

local kf = require "kafault"
local scenario = require "kafault.scenario"

local args = scenario.args {
    mode = { default = "starve", choices = { "starve", "stall" }, help = "how" },
    duration = { type = "time", help = "by default 10s; for stall, until the member is expelled" },
}

local victim, group = scenario.victim(args)
local member_id = victim.member_id
local has_lost_place = scenario.watch_place(victim)
kf.log("dropping the polls of", victim, "(" .. args.mode .. ")")

-- Commits are optional: an application need not commit, and one with nothing to read may not.
local rules
if args.mode == "starve" then
    rules = {
        kf.rule { api = "Fetch,ShareFetch", member = victim, drop = "empty" },
        kf.rule { api = "OffsetCommit", member = victim, error = "COORDINATOR_LOAD_IN_PROGRESS", optional = true },
    }
    kf.sleep(args.duration or "10s")
else
    -- The commit goes first, since a member that reads nothing may never send one.
    rules = { kf.rule { api = "OffsetCommit", member = victim, drop = "stall", optional = true } }
    if not rules[1]:await_hit { within = "6s", optional = true } then
        kf.log(victim, "sends no commit for its heartbeats to wait behind; stalling them instead")
        rules[#rules + 1] = kf.rule { api = "heartbeat", member = victim, drop = "stall" }
    end
    rules[#rules + 1] = kf.rule { api = "Fetch,ShareFetch", member = victim, drop = "stall", optional = true }
    if args.duration then
        kf.sleep(args.duration)
    else
        victim:await_removal { member_id = member_id, within = args.within }
        scenario.await_takeover(group, args)
    end
end

for _, rule in ipairs(rules) do
    rule:remove()
end
scenario.await_return(victim, args)
kf.log(victim, has_lost_place() and "was expelled, and has rejoined" or "kept its place")
