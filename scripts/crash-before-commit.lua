-- Kill a process while its commit is on the way, and start it again.
--
-- The commit is the next that would move an offset, end a transaction with offsets in it, or
-- acknowledge a share group's records. It never reaches the broker, so what it covered is read again.
-- Output that is neither idempotent nor in that transaction is repeated. Only a process that `run`
-- started can be killed.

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

-- A held request would be delivered after its client has gone, and a stalled one never is.
local stall, caught = commits.catch({ drop = "stall" }, group, chosen, args.request)
scenario.await_request(stall, "a commit that moves an offset or acknowledges a record", args, chosen)
kf.log("killing the process of", caught.member, "before its", caught.api, "reaches the broker")
processes.crash(caught.member, args, stall)
