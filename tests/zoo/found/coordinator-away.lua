-- the coordinator is away briefly while stable
--
-- kafault run -b HOST:PORT -s FILE --stop-after-script --fresh-groups --strict --settle 3s -- COMMAND

local replay = require "kafault.replay"

replay {
    patience = "14s",
    { "stable", members = 1, fetching = true },
    { "fault", member = 1, outage = "coordinator", duration = "2s", wait = "400ms" },
    linger = "5s",
}
