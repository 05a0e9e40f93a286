libkafault_a_SOURCES += \
	proxy/model/broker_assignment.c proxy/model/broker_assignment.h \
	proxy/model/cause.c proxy/model/cause.h \
	proxy/model/classic.c proxy/model/classic.h \
	proxy/model/classic_broker.c \
	proxy/model/classic_client.c \
	proxy/model/client_state.c proxy/model/client_state.h \
	proxy/model/cluster.c proxy/model/cluster.h \
	proxy/model/consumer_protocol.c proxy/model/consumer_protocol.h \
	proxy/model/cost.c proxy/model/cost.h \
	proxy/model/dispatch.c proxy/model/dispatch.h \
	proxy/model/epoch.c proxy/model/epoch.h \
	proxy/model/fetching.c proxy/model/fetching.h \
	proxy/model/grace.c proxy/model/grace.h \
	proxy/model/group.c proxy/model/group.h \
	proxy/model/history.c proxy/model/history.h \
	proxy/model/identity.c proxy/model/identity.h \
	proxy/model/model.c proxy/model/model.h \
	proxy/model/observation.h \
	proxy/model/offsets.c proxy/model/offsets.h \
	proxy/model/ownership.c proxy/model/ownership.h \
	proxy/model/pattern.c proxy/model/pattern.h \
	proxy/model/process.c proxy/model/process.h \
	proxy/model/rebalance.c proxy/model/rebalance.h \
	proxy/model/reconciliation.c proxy/model/reconciliation.h \
	proxy/model/registration.c proxy/model/registration.h \
	proxy/model/retention.c proxy/model/retention.h \
	proxy/model/snapshot.c proxy/model/snapshot.h \
	proxy/model/streams.c proxy/model/streams.h \
	proxy/model/streams_user_data.c proxy/model/streams_user_data.h \
	proxy/model/subscription.c proxy/model/subscription.h
