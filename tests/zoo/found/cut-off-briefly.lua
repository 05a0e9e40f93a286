-- a member is cut off briefly while stable
--
-- kafault run -b HOST:PORT -s FILE --stop-after-script --fresh-groups --strict --settle 3s -- COMMAND

local replay = require "kafault.replay"

replay {
    patience = "16s",
    { "stable", members = 1, fetching = true },
    { "fault", member = 1, kill = "disconnect", duration = "2s", wait = "200ms" },
    linger = "5s",
}
