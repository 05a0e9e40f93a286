-- Kill one member, and let the others take over its partitions.
--
-- The victim's process runs on; it is cut off on the wire. With `disconnect` and `silence` the group
-- notices when the victim's session expires, which --session-timeout makes quick. With `evict` it
-- notices at once.

local kf = require "kafault"
local scenario = require "kafault.scenario"

local args = scenario.args {
    mode = { default = "disconnect", choices = { "disconnect", "silence", "evict" }, help = "how" },
    duration = { type = "time", help = "revive the victim after this long; by default never" },
}

local victim, group = scenario.victim(args)
kf.log("killing", victim, "(" .. args.mode .. ")")
local kill = victim:kill { mode = args.mode, duration = args.duration }

if args.duration then
    scenario.await_request(kill, "a request of " .. victim.name, args, victim)
    kill:await_end()
    scenario.await_return(victim, args)
    kf.log(victim, "is in the group again")
else
    victim:await_removal { within = args.within }
    scenario.await_takeover(group, args)
    kf.log("the group has settled without", victim)
end
