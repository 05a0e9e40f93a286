-- Deliver a member's commit after its partitions have gone to another.
--
-- The commit is held up while the member is expelled, and arrives once the new owners are reading.
-- The broker refuses it, so no offset goes back, and what it covered is read again. The member must
-- survive that, and rejoin. In a transaction, the commit is the TxnOffsetCommit. Share groups have none.

local commits = require "kafault.scenario.commits"
local kf = require "kafault"
local scenario = require "kafault.scenario"

local args = scenario.args {}

local victim, group = scenario.victim(args)
scenario.needs_commits(group)
local member_id = victim.member_id

local commit = kf.rule { api = commits.WITH_OFFSETS, member = victim, hold = true, times = 1 }
scenario.await_request(commit, "a commit of " .. victim.name, args, victim)
kf.log("holding a commit of", victim, "while it is expelled")
victim:kill { mode = "silence" }
victim:await_removal { within = args.within }
scenario.await_takeover(group, args)

local code
local answer = kf.rule { api = commits.WITH_OFFSETS, on = "response", times = 1, when = function(response, call)
    code = response.Topics[1] and response.Topics[1].Partitions[1].ErrorCode
    return call.request.MemberId == member_id
end }
commit:remove()
victim:revive()
scenario.await_reaction(answer, "the broker's answer to the late commit", args)
kf.expect(code ~= 0, "the broker refuses the late commit")

scenario.await_return(victim, args)
kf.log("the late commit was refused, and", victim, "has rejoined")
