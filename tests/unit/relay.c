/* The order of replies, and toxics, on one connection and a clock that the test moves. */
#include "stage.h"
#include "unit.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "relay/clock.h"
#include "relay/inflight.h"
#include "relay/repeat.h"
#include "relay/request.h"
#include "relay/response.h"
#include "relay/toxics.h"

static int64_t drift_ms; /* how far the clock moves each time that it is read */

/* These take the place of relay/clock.c. */
int64_t kf_now_ms(void)
{
    return stage_now_ms += drift_ms;
}

int64_t kf_now_us(void)
{
    return kf_now_ms() * 1000;
}

void kf_timer_set_us(struct event *timer, int64_t from_now_us)
{
    (void)timer;
    (void)from_now_us;
}

struct relay {
    struct stage *stage;
    struct kf_net_options options;
    struct kf_faults faults;
    struct kf_proxy proxy;
    struct kf_route route;
    struct kf_connection connection;
    int client, broker; /* the far ends */
};

static int open_side(struct relay *relay, struct kf_socket *socket)
{
    static const struct kf_socket_handlers none;
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    kf_socket_open(socket, &relay->proxy.sockets, (struct kf_transport){ends[0]}, &none, NULL);
    return ends[1];
}

static int set_up(void **state)
{
    struct relay *relay = *state = kf_alloc(sizeof *relay);
    stage_set_up((void **)&relay->stage);
    struct kf_event_bus *bus = &relay->stage->bus;
    bus->now_ms = kf_now_ms;
    drift_ms = 0;
    relay->faults = (struct kf_faults){bus, &relay->stage->analysis.model};
    kf_faults_begin(&relay->faults);
    relay->proxy = (struct kf_proxy){event_base_new(), &relay->options, bus, &relay->faults,
                                     .summaries = {bus}};
    relay->proxy.sockets.base = relay->proxy.base;
    relay->connection =
        (struct kf_connection){.proxy = &relay->proxy,
                               &relay->route,
                               KF_CONNECTION_RELAYING,
                               .decoder = {&relay->proxy.summaries, 1, "127.0.0.1", 1}};
    relay->client = open_side(relay, &relay->connection.client);
    relay->broker = open_side(relay, &relay->connection.broker);
    return 0;
}

static int tear_down(void **state)
{
    struct relay *relay = *state;
    kf_decoder_close(&relay->connection.decoder);
    kf_inflight_queue_free(&relay->connection.calls);
    kf_repeat_free(&relay->connection.repeat);
    kf_socket_close(&relay->connection.client, false);
    kf_socket_close(&relay->connection.broker, false);
    close(relay->client);
    close(relay->broker);
    kf_summaries_free(&relay->proxy.summaries);
    event_base_free(relay->proxy.base);
    kf_faults_free(&relay->faults);
    stage_tear_down((void **)&relay->stage);
    free(relay);
    return 0;
}

static struct kf_fault *arm(struct relay *relay, const char *text)
{
    struct kf_error error;
    struct kf_rule rule;
    json_t *keys = kf_rule_split(text, &error);
    assert_true(kf_rule_parse(keys, &rule, &error));
    json_decref(keys);
    return kf_faults_arm(&relay->faults, &rule, NULL, NULL, (struct kf_fault_limits){0});
}

static void pass(struct relay *relay, int64_t ms)
{
    stage_now_ms += ms;
    kf_faults_advance(&relay->faults);
    kf_toxics_review(&relay->connection);
    kf_inflight_advance(&relay->connection);
}

/* Each request is a Heartbeat v0, of 23 bytes. Its response has 10. */
enum { REQUEST = 23, RESPONSE = 10 };

static void ask(struct relay *relay, int32_t id)
{
    struct kf_buffer frame = stage_request_frame(KF_API_HEARTBEAT, 0, id, "{}");
    assert_int_equal(frame.size, REQUEST);
    assert_true(kf_request_take(&relay->connection, kf_buffer_bytes(&frame)));
    pass(relay, 0);
    kf_buffer_free(&frame);
}

static void answer(struct relay *relay, int32_t id)
{
    struct kf_error error;
    struct kf_buffer frame = stage_response_frame(KF_API_HEARTBEAT, 0, id, "{}");
    assert_true(kf_response_take(&relay->connection, kf_buffer_bytes(&frame), &error));
    pass(relay, 0);
    kf_buffer_free(&frame);
}

static uint8_t arrival[256];

/* How many bytes have come since the last look. */
static ssize_t arrived(int fd)
{
    ssize_t count = recv(fd, arrival, sizeof arrival, MSG_DONTWAIT);
    return KF_MAX(count, 0);
}

/* The correlation ids of the responses that have come, each followed by ! if it is an error. */
static const char *responses(const struct relay *relay)
{
    static char ids[64];
    size_t length = 0;
    for (ssize_t at = 0, size = arrived(relay->client); at < size; at += RESPONSE) {
        ids[length++] = (char)('0' + arrival[at + 7]);
        if (arrival[at + 9])
            ids[length++] = '!';
    }
    ids[length] = '\0';
    return ids;
}

TEST(a_delayed_request_holds_up_those_behind_it)
{
    struct relay *relay = *state;
    arm(relay, "delay=100ms times=1");
    ask(relay, 1);
    ask(relay, 2);
    pass(relay, 99);
    assert_int_equal(arrived(relay->broker), 0);
    pass(relay, 1);
    assert_int_equal(arrived(relay->broker), 2 * REQUEST);
}

TEST(a_delayed_response_holds_up_those_behind_it)
{
    struct relay *relay = *state;
    arm(relay, "on=response delay=100ms times=1");
    ask(relay, 1);
    ask(relay, 2);
    answer(relay, 1);
    answer(relay, 2);
    pass(relay, 99);
    assert_string_equal(responses(relay), "");
    pass(relay, 1);
    assert_string_equal(responses(relay), "12");
}

TEST(a_faked_error_waits_its_turn_and_spares_the_broker)
{
    struct relay *relay = *state;
    arm(relay, "api=Heartbeat error=NOT_COORDINATOR skip=1 times=1");
    for (int32_t id = 1; id <= 3; id++)
        ask(relay, id);
    assert_int_equal(arrived(relay->broker), 2 * REQUEST);
    assert_string_equal(responses(relay), "");
    answer(relay, 1);
    assert_string_equal(responses(relay), "12!");
    answer(relay, 3);
    assert_string_equal(responses(relay), "3");
}

TEST(a_hold_lasts_until_its_release_and_keeps_its_fault)
{
    struct relay *relay = *state;
    struct kf_fault *hold = arm(relay, "hold");
    size_t references = hold->references;
    ask(relay, 1);
    pass(relay, 3600000);
    assert_int_equal(arrived(relay->broker), 0);
    assert_int_equal(hold->references, references + 1);
    kf_faults_release(&relay->faults, hold);
    pass(relay, 0);
    assert_int_equal(arrived(relay->broker), REQUEST);
    assert_int_equal(hold->references, references);
}

TEST(removing_a_rule_ends_its_delays)
{
    struct relay *relay = *state;
    struct kf_fault *delay = arm(relay, "delay=1m");
    ask(relay, 1);
    kf_faults_remove(&relay->faults, delay);
    pass(relay, 0);
    assert_int_equal(arrived(relay->broker), REQUEST);
}

TEST(a_stall_blocks_both_directions)
{
    struct relay *relay = *state;
    arm(relay, "drop=stall skip=1 times=1");
    for (int32_t id = 1; id <= 3; id++)
        ask(relay, id);
    answer(relay, 1);
    assert_int_equal(arrived(relay->broker), REQUEST);
    assert_string_equal(responses(relay), "");
    assert_int_equal(relay->connection.block, KF_BLOCKED_BY_STALL);
}

TEST(a_close_cuts_the_client_before_the_broker_sees_the_request)
{
    struct relay *relay = *state;
    arm(relay, "drop=close");
    ask(relay, 1);
    assert_int_equal(arrived(relay->broker), 0);
    assert_int_equal(relay->connection.state, KF_CONNECTION_CLIENT_GONE);
}

TEST(a_changed_request_is_not_dated_before_the_hit)
{
    struct relay *relay = *state;
    const struct kf_fault *fault = arm(relay, "api=Heartbeat set=GenerationId:5");
    drift_ms = 1;
    ask(relay, 1);
    assert_true(relay->connection.calls.head->call.stage_ms[KF_FORWARDED] >= fault->first_hit_ms);
}

TEST(latency_delays_each_response_from_its_own_arrival)
{
    struct relay *relay = *state;
    arm(relay, "toxic=latency delay=100ms");
    ask(relay, 1);
    ask(relay, 2);
    answer(relay, 1);
    pass(relay, 30);
    answer(relay, 2);
    pass(relay, 70);
    assert_string_equal(responses(relay), "1");
    pass(relay, 30);
    assert_string_equal(responses(relay), "2");
}

TEST(bandwidth_passes_its_rate_and_no_more)
{
    struct relay *relay = *state;
    arm(relay, "toxic=bandwidth rate=1 stream=upstream");
    for (int32_t id = 0; id < 20; id++)
        ask(relay, id);
    for (int ms = 0; ms < 100; ms++)
        pass(relay, 1);
    arrived(relay->broker);
    for (int ms = 0; ms < 10 * REQUEST; ms++)
        pass(relay, 1);
    assert_int_equal(arrived(relay->broker), 10 * REQUEST);
}

TEST(a_slicer_sends_a_frame_in_pieces)
{
    struct relay *relay = *state;
    arm(relay, "toxic=slicer bytes=10 pause_us=50000 stream=upstream");
    ask(relay, 1);
    assert_int_equal(arrived(relay->broker), 10);
    pass(relay, 50);
    assert_int_equal(arrived(relay->broker), 10);
    pass(relay, 50);
    assert_int_equal(arrived(relay->broker), REQUEST - 20);
}

TEST(limit_data_cuts_in_mid_frame)
{
    struct relay *relay = *state;
    arm(relay, "toxic=limit_data bytes=30 stream=upstream");
    ask(relay, 1);
    ask(relay, 2);
    assert_int_equal(arrived(relay->broker), 30);
    assert_true(kf_client_is_gone(&relay->connection));
}

TEST(a_timeout_passes_nothing_and_then_closes)
{
    struct relay *relay = *state;
    arm(relay, "toxic=timeout delay=1s");
    ask(relay, 1);
    answer(relay, 1);
    pass(relay, 999);
    assert_string_equal(responses(relay), "");
    assert_false(kf_client_is_gone(&relay->connection));
    pass(relay, 1);
    assert_true(kf_client_is_gone(&relay->connection));
}

TEST(reset_peer_waits_for_data_and_then_for_its_delay)
{
    struct relay *relay = *state;
    arm(relay, "toxic=reset_peer delay=100ms stream=upstream");
    pass(relay, 5000);
    ask(relay, 1);
    pass(relay, 99);
    assert_false(kf_client_is_gone(&relay->connection));
    pass(relay, 1);
    assert_true(kf_client_is_gone(&relay->connection));
    assert_int_equal(arrived(relay->broker), 0);
}

TEST(slow_close_keeps_the_brokers_close_from_the_client)
{
    struct relay *relay = *state;
    arm(relay, "toxic=slow_close delay=1s");
    assert_int_equal(kf_toxics_close_us(&relay->connection), 0);
    kf_connection_advance(&relay->connection, KF_BROKER_ENDED);
    assert_int_equal(kf_toxics_close_us(&relay->connection), (stage_now_ms + 1000) * 1000);
    pass(relay, 1000);
    assert_int_equal(kf_toxics_close_us(&relay->connection), 0);
}

#define RELAYED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RELAYED(a_delayed_request_holds_up_those_behind_it),
        RELAYED(a_delayed_response_holds_up_those_behind_it),
        RELAYED(a_faked_error_waits_its_turn_and_spares_the_broker),
        RELAYED(a_hold_lasts_until_its_release_and_keeps_its_fault),
        RELAYED(removing_a_rule_ends_its_delays),
        RELAYED(a_stall_blocks_both_directions),
        RELAYED(a_close_cuts_the_client_before_the_broker_sees_the_request),
        RELAYED(a_changed_request_is_not_dated_before_the_hit),
        RELAYED(latency_delays_each_response_from_its_own_arrival),
        RELAYED(bandwidth_passes_its_rate_and_no_more),
        RELAYED(a_slicer_sends_a_frame_in_pieces),
        RELAYED(limit_data_cuts_in_mid_frame),
        RELAYED(a_timeout_passes_nothing_and_then_closes),
        RELAYED(reset_peer_waits_for_data_and_then_for_its_delay),
        RELAYED(slow_close_keeps_the_brokers_close_from_the_client),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
