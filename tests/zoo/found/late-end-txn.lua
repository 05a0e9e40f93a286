-- an EndTxn arrives during the next transaction, and its process crashes
--
-- kafault run -b HOST:PORT -s FILE --stop-after-script --fresh-groups --feed 'orders-{run}' \
--     --sink 'topic:shipped-{run}' --guarantee exactly-once --instances 2 -- COMMAND

local replay = require "kafault.replay"

replay {
    patience = "23s",
    { "stable", members = 2, fetching = true, records = true },
    -- In production: a load balancer delivers a request late while the client's host is failing.
    { "fault", api = "EndTxn", hold = true, id = 1, times = 1, process = 1, wait = "900ms" },
    { "fault", outage = "all", duration = "100ms" },
    { "fault", api = "Produce", on = "response", delay = "1s", times = 1, process = 1 },
    { "end", id = 1 },
    { "fault", member = 1, signal = "KILL", wait = "200ms" },
    { "starts", member = 1, keeps_number = true },
    { "stable", members = 2, fetching = true, records = true, live = true,
        wait = "300ms", within = "31s", optional = true },
    linger = "0s",
}
