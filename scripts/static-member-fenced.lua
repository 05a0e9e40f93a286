-- Tell a static member that another process has taken its instance id.
--
-- That is fatal by design: the member must stop reading and must not rejoin, and most applications
-- exit. No twin really exists here, so its session expires and the others take over. Only static
-- members (group.instance.id) can be fenced in this way.

local kf = require "kafault"
local scenario = require "kafault.scenario"

local args = scenario.args {}

local victim, group = scenario.victim(args)
if not victim.instance_id then
    kf.skip(victim.name .. " has no group.instance.id")
end

local member_id = victim.member_id
kf.log("fencing", victim)
local fence = kf.rule {
    api = "heartbeat,JoinGroup,SyncGroup,OffsetCommit",
    group = group,
    error = "FENCED_INSTANCE_ID",
    when = function(request)
        return request.MemberId == member_id
    end,
}
scenario.await_request(fence, "a heartbeat of " .. victim.name, args, victim)
victim:await_removal { member_id = member_id, within = args.within }
scenario.await_takeover(group, args)
kf.log(victim, victim.member_id and "has come back under a new id" or "has stayed out")
