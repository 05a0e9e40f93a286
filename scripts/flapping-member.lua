-- Let one member drop out and come back, again and again.
--
-- Each flap is two rebalances. A sticky assignor moves only that member's partitions, and an eager
-- group pauses them all each time. Afterwards every partition is being read.

local kf = require "kafault"
local scenario = require "kafault.scenario"

local args = scenario.args {
    times = { default = 3, help = "how often" },
    down = { default = "2s", type = "time", help = "how long it stays out" },
    up = { default = "2s", type = "time", help = "how long it stays in" },
}

local victim, group = scenario.victim(args)
for flap = 1, args.times do
    kf.log(victim, ("drops out (%d of %d)"):format(flap, args.times))
    victim = scenario.bounce(victim, args, args.down)
    kf.sleep(args.up)
end
group:await_fetching { within = args.within }
kf.log(victim, "has stopped flapping")
