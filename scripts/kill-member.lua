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
    kill:await_end()
    victim:await_return { within = args.within }
    kf.log(victim, "is in the group again")
else
    victim:await_removal { within = args.within }
    if #group:members() > 0 then
        group:await_stable { within = args.within }
    end
    kf.log("the group has settled without", victim)
end
