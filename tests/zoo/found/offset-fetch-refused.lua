-- OffsetFetch gets NOT_COORDINATOR at the start
--
-- kafault run -b HOST:PORT -s FILE --stop-after-script --fresh-groups --strict --settle 3s -- COMMAND

local replay = require "kafault.replay"

replay {
    patience = "16s",
    { "fault", api = "OffsetFetch", error = "NOT_COORDINATOR", times = 1 },
    linger = "3s",
}
