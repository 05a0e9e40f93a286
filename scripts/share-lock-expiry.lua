-- Hold up a share consumer's acknowledgement until its locks have expired.
--
-- The records that it has processed are delivered again, with a higher delivery count, and its own
-- late acknowledgement may be refused. No rebalance follows. Only share groups have such locks.

local kf = require "kafault"
local scenario = require "kafault.scenario"

local args = scenario.args {
    duration = { type = "time", help = "by default the lock's duration and two seconds" },
}

local victim, group = scenario.victim(args, "share")
if group.protocol ~= "share" then
    kf.skip("only share groups lock records, and this one's protocol is " .. group.protocol)
end

local lock_ms
local fetch = kf.rule { api = "ShareFetch", on = "response", member = victim, times = 1, when = function(response)
    lock_ms = response.AcquisitionLockTimeoutMs
    return lock_ms > 0
end }
scenario.await_request(fetch, "a fetch of " .. victim.name, args, victim)

local function acknowledges(request)
    for _, topic in ipairs(request.Topics) do
        for _, partition in ipairs(topic.Partitions) do
            if #partition.AcknowledgementBatches > 0 then
                return true
            end
        end
    end
end

local held = kf.rule {
    api = "ShareFetch,ShareAcknowledge", member = victim, when = acknowledges, hold = true, times = 1,
}
scenario.await_request(held, "an acknowledgement of " .. victim.name, args, victim)

local duration = args.duration or lock_ms + 2000 .. "ms"
kf.log("holding an acknowledgement of", victim, "for", duration)
kf.sleep(duration)
held:remove()
kf.log("the acknowledgement has gone on")
