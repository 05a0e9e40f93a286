nobase_dist_pkgdata_DATA = scripts/kafault/replay.lua scripts/kafault/replay/act.lua \
	scripts/kafault/replay/cast.lua scripts/kafault/replay/catch.lua \
	scripts/kafault/replay/patch.lua scripts/kafault/replay/sequence.lua \
	scripts/kafault/replay/steps.lua \
	scripts/kafault/scenario.lua scripts/chaos.lua \
	scripts/commit-after-revoke.lua scripts/coordinator-outage.lua scripts/delay-heartbeats.lua \
	scripts/drop-polls.lua scripts/flapping-member.lua scripts/gc-pause.lua scripts/kill-member.lua \
	scripts/leader-dies-before-sync.lua scripts/lost-commit-response.lua scripts/missed-poll.lua \
	scripts/offset-fetch-errors.lua scripts/rack-outage.lua scripts/rebalance-storm.lua \
	scripts/rewrite-rack.lua scripts/rolling-restart.lua scripts/share-lock-expiry.lua \
	scripts/slow-joiner.lua scripts/static-member-blip.lua scripts/static-member-fenced.lua \
	scripts/streams-forget-state.lua scripts/zombie-transaction.lua scripts/zombie.lua
