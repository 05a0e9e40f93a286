local kf = require "kafault"

kf.group():await_fetching { within = "30s" }

-- Broker 3 stays free to answer Metadata.
local function is_to_hold(_, call) return call.broker ~= 3 end
local held = kf.rule { api = "OffsetForLeaderEpoch", when = is_to_hold, hold = true }

-- The deadlock is a race between two of the client's threads, so it takes many tries.
local last_try_ms = kf.now() + kf.ms "30s"
repeat
    local so_far = held:hits()
    local refusal = kf.rule { api = "Metadata", error = "REBOOTSTRAP_REQUIRED", times = 1, optional = true }
    local is_alive = refusal:await_hit { within = "6s", optional = true }
    held:await_hit { hits = so_far + 1, within = "1s", optional = true }
    refusal:remove()
until not is_alive or kf.now() > last_try_ms
held:remove()

-- No check judges a member that has closed all its connections.
kf.rule { api = "Fetch" }:await_hit { within = "6s" }
