-- How long a scenario waits. `within` overrides all of it.

local kf = require "kafault"

-- A broker's default, for the protocols in which no request tells it.
local SESSION_MS = 45000
-- Some applications set max.poll.interval.ms to weeks.
local LONGEST_REBALANCE_MS = 600000
-- Kafka Streams commits this seldom by default.
local COMMIT_INTERVAL_MS = 30000
-- For a client's backoffs.
local MARGIN_MS = 15000

local limits = {
    -- Before there is a group to tell its timeouts.
    START = "2m",
}

---@param ms number
---@return string
function limits.as_time(ms)
    local seconds = math.ceil(ms / 1000)
    return seconds % 60 == 0 and seconds // 60 .. "m" or seconds .. "s"
end

---@param groups kafault.Group[]
---@return integer session_ms
---@return integer rebalance_ms
local function longest_timeouts(groups)
    local session_ms, rebalance_ms = nil, 0
    for _, group in ipairs(groups) do
        for _, member in ipairs(group:members()) do
            if not member.bypasses then
                session_ms = math.max(session_ms or 0, member.session_timeout_ms or SESSION_MS)
                rebalance_ms = math.max(rebalance_ms, member.rebalance_timeout_ms or 0)
            end
        end
    end
    return session_ms or SESSION_MS, math.min(rebalance_ms, LONGEST_REBALANCE_MS)
end

---Time for a session to expire, and for the slowest rebalance that the group allows.
---@param groups kafault.Group[]
---@return integer
function limits.rebalance_ms(groups)
    local session_ms, rebalance_ms = longest_timeouts(groups)
    return session_ms + math.max(rebalance_ms, session_ms) + MARGIN_MS
end

---Sets `within` for what involves a rebalance, `request_within` for a request that recurs, and
---`start_within` for a process to start and join.
---@param args table<string, any>
---@param groups kafault.Group[]
function limits.fill_in(args, groups)
    if args.request_within then
        return
    end
    local request_ms = math.max(longest_timeouts(groups), COMMIT_INTERVAL_MS) + MARGIN_MS
    args.request_within = args.within or limits.as_time(request_ms)
    args.start_within = args.within or limits.as_time(kf.now() + limits.rebalance_ms(groups))
    args.within = args.within or limits.as_time(limits.rebalance_ms(groups))
end

return limits
