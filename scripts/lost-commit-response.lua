-- Let a member's commit succeed, and lose the answer with the connection.
--
-- The broker has the offset, and the member cannot know. It reconnects, keeps its place and commits
-- again; no rebalance follows. An application that takes the failure for fatal, or that undoes its
-- work, shows here. In a transaction, the commit is the TxnOffsetCommit. Share groups have none.

local commits = require "kafault.scenario.commits"
local kf = require "kafault"
local scenario = require "kafault.scenario"

local args = scenario.args {
    times = { default = 1, help = "how many answers to lose" },
}

local victim, group = scenario.victim(args)
scenario.needs_commits(group)
local has_lost_place = scenario.watch_place(victim)

kf.log("losing", args.times, "of the answers to the commits of", victim)
local loss = kf.rule {
    api = commits.WITH_OFFSETS,
    on = "response",
    member = victim,
    drop = "close",
    times = args.times,
}
scenario.await_request(loss, "a commit of " .. victim.name, args, victim, args.times)

scenario.await_heartbeat(victim, args)
kf.log(victim, has_lost_place() and "lost its place, and has rejoined" or "kept its place")
