-- Restart every member in turn, as a deployment does.
--
-- Dynamic members cause up to two rebalances each, and static ones that are back within their session none.
-- Instances of the command of `run` are really restarted. Any other member is evicted and let back in.

local kf = require "kafault"
local scenario = require "kafault.scenario"

local args = scenario.group_args {
    signal = { default = "TERM", choices = { "TERM", "KILL" }, help = "how an instance is ended" },
    down = { default = "0s", type = "time", help = "how long each stays down" },
}

local group = scenario.group(args)
local members = group:members()
local restarted = {}

for _, member in ipairs(members) do
    if member.bypasses then
        kf.log("passing over", member, "which bypasses the proxy")
    elseif not member.instance then
        kf.log("evicting", member, "in place of a restart, since `run` did not start it")
        scenario.bounce(member, args, args.down)
    elseif not restarted[member.instance] then
        restarted[member.instance] = true
        kf.log("restarting", member)
        member:restart { signal = args.signal, down = args.down, within = args.start_within }
    end
    group:await_stable { members = #members, within = args.within }
    group:await_fetching { within = "5s", optional = true }
end
kf.log("all", #members, "members have been restarted")
