-- Kill a process once the broker has taken its commit, and start it again.
--
-- The commit is the next that moves an offset, ends a transaction with offsets in it, or acknowledges
-- a share group's records. What it covered is never read again, so any of that which the process had
-- not finished is lost. Only a process that `run` started can be killed.

local commits = require "kafault.scenario.commits"
local kf = require "kafault"
local processes = require "kafault.scenario.processes"
local scenario = require "kafault.scenario"

local args = scenario.args {
    down = { default = "0s", type = "time", help = "how long it stays down" },
    request = { default = "EndTxn", choices = { "EndTxn", "TxnOffsetCommit" }, help = "in a transaction" },
}

local victim, group = scenario.victim(args, "assign")
processes.needs_instance(victim)
local chosen = args.member and victim

-- The answer is held, so that a process which waits for it does nothing more.
local answer, caught = commits.catch({ on = "response", hold = true }, group, chosen, args.request)
scenario.await_request(answer, "an accepted commit that moves an offset or acknowledges a record", args, chosen)
kf.log("killing the process of", caught.member, "now that the broker has taken its", caught.api)
processes.crash(caught.member, args, answer)
