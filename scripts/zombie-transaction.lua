-- Expel a member in mid-transaction, and let the transaction go on.
--
-- For applications that commit offsets in a transaction. The offsets are held up until another member
-- has the partitions. The broker then refuses them, the transaction must abort, and the output holds
-- each record once. A producer that sends only the group's id, and not its consumer's metadata, is not
-- fenced, and writes duplicates; the script then fails.

local kf = require "kafault"
local scenario = require "kafault.scenario"

local args = scenario.args {}

local victim, group = scenario.victim(args)
scenario.needs_commits(group)

local transaction
local offsets = kf.rule { api = "TxnOffsetCommit", group = group, hold = true, times = 1, when = function(request, call)
    local topic = request.Topics[1]
    local owner = call.member or topic and group:owner(topic.Name or topic.TopicId, topic.Partitions[1].PartitionIndex)
    transaction = owner == victim and request.TransactionalId
    return transaction
end }
if not offsets:await_hit { within = args.request_within, optional = true } then
    kf.skip(("%s has committed no offsets in a transaction for %s"):format(victim.name, args.request_within))
end

kf.log("holding the offsets of", transaction, "while", victim, "is expelled")
victim:kill { mode = "evict" }
victim:await_removal { within = args.within }
scenario.await_takeover(group, args)

local code
local answer = kf.rule { api = "TxnOffsetCommit", on = "response", times = 1, when = function(response, call)
    code = response.Topics[1] and response.Topics[1].Partitions[1].ErrorCode
    return call.request.TransactionalId == transaction
end }
offsets:remove()
scenario.await_reaction(answer, "the broker's answer to the zombie's offsets", args)
kf.expect(code ~= 0, "the broker refuses the zombie's offsets")

victim:revive()
scenario.await_return(victim, args)
kf.log("the zombie's offsets were refused, and", victim, "has rejoined")
