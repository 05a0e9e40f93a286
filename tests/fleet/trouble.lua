-- The same trouble for Connect's workers as for readers that join no group.

local kf = require "kafault"
local scenario = require "kafault.scenario"

local args = scenario.args { kind = { help = "healthy, freeze or outage" } }
local victim = scenario.victim(args, "assign")
if args.kind == "healthy" then
    kf.rule { api = "Fetch", times = 1 }:await_hit()
else
    local fault = args.kind == "freeze" and victim:signal "STOP" or kf.outage { broker = "all" }
    kf.sleep "15s"
    fault:remove()
end
kf.sleep "10s"
