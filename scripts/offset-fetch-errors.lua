-- Fail a new owner's first request for its committed offsets.
--
-- Each of these errors is one to retry, as when the coordinator has just moved. The member should
-- then read on from the committed offsets. Released clients have thrown, or have kept the partitions
-- and never fetched them. Share groups do not ask for offsets.

local kf = require "kafault"
local scenario = require "kafault.scenario"

local args = scenario.args {
    errors = {
        default = "COORDINATOR_LOAD_IN_PROGRESS,COORDINATOR_NOT_AVAILABLE,NOT_COORDINATOR",
        help = "one round for each",
    },
    patience = { default = "15s", type = "time", help = "fail if it has not fetched after this long" },
}

local victim, group = scenario.victim(args)
scenario.needs_commits(group)

for name in args.errors:gmatch "[^,%s]+" do
    kf.log("answering the next OffsetFetch of", victim, "with", name)
    local failure = kf.rule { api = "OffsetFetch", member = victim, error = name, times = 1 }
    local returned = scenario.bounce(victim, args)
    scenario.await_request(failure, "an OffsetFetch of " .. victim.name, args, victim)
    victim = returned
    local fetches = group:await_fetching { within = args.patience, optional = true }
    kf.expect(fetches, ("%s fetches its partitions after %s"):format(victim.name, name))
end
kf.log(victim, "has recovered from every error")
