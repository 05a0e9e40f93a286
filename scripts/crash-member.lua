-- Kill a member's process with SIGKILL, and start it again.
--
-- Unlike kill-member, this leaves it no time to finish the records that it holds, to flush or to
-- commit. Its partitions stand still until its session expires, or until a static member is back.
-- Only a process that `run` started can be killed. Every member in it dies.

local kf = require "kafault"
local processes = require "kafault.scenario.processes"
local scenario = require "kafault.scenario"

local args = scenario.args {
    down = { default = "0s", type = "time", help = "how long it stays down" },
}

local victim = scenario.victim(args, "assign")
processes.needs_instance(victim)
kf.log("killing the process of", victim)
processes.crash(victim, args)
