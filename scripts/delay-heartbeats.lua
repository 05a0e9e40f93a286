-- Delay one member's heartbeats.
--
-- Short of the session timeout nothing happens. Past it the member is expelled, and rejoins once
-- its heartbeats flow again. The gap that the coordinator sees is the delay plus one heartbeat
-- interval.

local kf = require "kafault"
local scenario = require "kafault.scenario"

local args = scenario.args {
    delay = { type = "time", help = "by default the session timeout and two seconds" },
    duration = { type = "time", help = "by default until it is expelled, or could have been" },
}

local victim, group = scenario.victim(args)
local member_id = victim.member_id
local has_lost_place = scenario.watch_place(victim)
local session_ms = victim.session_timeout_ms or kf.ms "45s"
local delay = args.delay or session_ms + 2000 .. "ms"

kf.log("delaying the heartbeats of", victim, "by", delay)
-- A commit keeps a session alive too, and a client that gives up on its connection sends one on the next.
local apis = kf.ms(delay) > session_ms and "heartbeat,OffsetCommit" or "heartbeat"
local rule = kf.rule { api = apis, member = victim, delay = delay, duration = args.duration }
scenario.await_request(rule, "a heartbeat of " .. victim.name, args, victim)

if args.duration then
    rule:await_end()
    -- The last delayed heartbeat is still on its way.
    victim:await_removal { member_id = member_id, within = delay, optional = true }
elseif kf.ms(delay) > session_ms then
    victim:await_removal { member_id = member_id, within = args.within }
else
    victim:await_removal { member_id = member_id, within = session_ms + kf.ms(delay) .. "ms", optional = true }
end
if victim.member_id ~= member_id then
    scenario.await_takeover(group, args)
end
rule:remove()

scenario.await_return(victim, args)
kf.log(victim, has_lost_place() and "was expelled, and has rejoined" or "kept its place")
