#include "workload/workload.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/json.h"
#include "base/text.h"
#include "records/backlog.h"
#include "records/tally.h"
#include "relay/clock.h"
#include "workload/spec.h"

enum {
    TICK_MS = 250,
    /* A share group takes its starting offset only a moment after the first fetch. */
    FIRST_FETCH_MS = 500,
    /* For the last records to come out of a later topic, whose end the proxy has yet to see. */
    QUIET_MS = 1000,
    /* A retry topic's backoff, and a share group's locks, outlast the usual --settle. */
    BACKOFF_MS = 35000,
    LONGEST_REBALANCE_MS = 360000,
    TERMINAL_ROWS = 50,
    TERMINAL_COLUMNS = 1000,
};

static void send_verb(const struct kf_workload *workload, enum kf_workload_verb verb)
{
    kf_child_send(&workload->child, (struct kf_workload_message){(int32_t)verb}, NULL, -1);
}

static void emit_ranges(struct kf_workload *workload)
{
    const struct kf_event_bus *bus = workload->setup.proxy->bus;
    int64_t scope = workload->setup.tracker->scope;
    kf_range_batch_emit(&workload->input, bus, KF_EVENT_INPUT, scope);
    kf_range_batch_emit(&workload->acknowledged, bus, KF_EVENT_ACKNOWLEDGED, scope);
    kf_range_batch_emit(&workload->output, bus, KF_EVENT_OUTPUT, scope);
}

/* Most clients begin at the end, so input that came before their first fetch would never be theirs.
 */
static void note_reader(struct kf_workload *workload, const char *topic, int64_t partition,
                        int64_t offset)
{
    if (partition < 0 || partition >= (int64_t)workload->is_read.count ||
        workload->is_read.items[partition] || !kf_text_equal(topic, kf_spec_input(workload->spec)))
        return;
    workload->is_read.items[partition] = true;
    if (!--workload->unread)
        workload->all_read_ms = kf_now_ms();
    kf_child_send(
        &workload->child,
        (struct kf_workload_message){KF_WORKLOAD_FOLLOW, .partition = (int32_t)partition, offset},
        NULL, -1);
}

static void look_at_connection(void *workload, void *value)
{
    const struct kf_known_connection *connection = value;
    for (size_t i = 0; i < connection->positions.count; i++)
        note_reader(workload, connection->positions.items[i]->topic->name,
                    connection->positions.items[i]->index, connection->positions.items[i]->offset);
}

static void on_event(void *workload, const struct kf_event *event)
{
    const struct kf_position *positions = event->type == KF_EVENT_FETCH ? event->fetch.items : NULL;
    for (size_t i = 0; positions && i < event->fetch.count; i++)
        note_reader(workload, positions[i].topic, positions[i].partition, positions[i].offset);
}

static void on_tick(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct kf_workload *workload = context;
    const struct kf_model *model = workload->setup.proxy->faults->model;
    emit_ranges(workload);
    bool is_settled = kf_readers_are_settled(workload->setup.tracker, model);
    if (!is_settled)
        workload->unsettled_ms = kf_now_ms();
    /* A scope's consumers may have begun before it did. */
    if (workload->unread)
        kf_map_visit(&model->connections, look_at_connection, workload);
    if (workload->state == KF_WORKLOAD_IS_WAITING && workload->all_read_ms && is_settled &&
        kf_now_ms() >= workload->all_read_ms + FIRST_FETCH_MS) {
        workload->state = KF_WORKLOAD_IS_FEEDING;
        send_verb(workload, KF_WORKLOAD_FEED);
    }
    kf_timer_set(workload->timer, TICK_MS);
}

static kf_offset_times *produced_in(struct kf_workload *workload, int64_t sink, int64_t partition)
{
    int64_t key = (int64_t)((uint64_t)sink << 32 ^ (uint64_t)partition);
    return kf_map_get_or_add(&workload->produced, kf_number_key(&key), sizeof(kf_offset_times));
}

static void on_produced(void *context, const char *topic, int64_t partition, int64_t offset,
                        int64_t at_ms)
{
    struct kf_workload *workload = context;
    for (size_t sink = 0; kf_spec_sink(workload->spec, sink); sink++) {
        kf_offset_times *times =
            kf_text_equal(kf_sink_as(kf_spec_sink(workload->spec, sink), "topic"), topic)
                ? produced_in(workload, (int64_t)sink, partition)
                : NULL;
        if (times && (!times->count || times->items[times->count - 1].offset < offset))
            KF_PUSH(times, (struct kf_offset_time){offset, at_ms});
    }
}

static void on_acknowledged(void *context, const char *topic, struct kf_offset_range range)
{
    struct kf_workload *workload = context;
    if (kf_text_equal(topic, kf_spec_input(workload->spec)))
        kf_range_batch_add(&workload->acknowledged, range);
}

/* A record in a topic was safe no sooner than the broker answered for the batch that it is in. */
static int64_t unsafe_until_ms(struct kf_workload *workload,
                               const struct kf_workload_message *output)
{
    if (output->sink_offset < 0)
        return output->absent_ms ? kf_now_ms() - (kf_monotonic_ms() - output->absent_ms) : 0;
    kf_offset_times *times = produced_in(workload, output->sink, output->sink_partition);
    size_t passed = 0;
    while (passed + 1 < times->count && times->items[passed + 1].offset <= output->sink_offset)
        passed++;
    if (passed)
        KF_DROP_FIRST(times, passed);
    return times->count && times->items[0].offset <= output->sink_offset ? times->items[0].at_ms
                                                                         : 0;
}

static void on_opened(struct kf_workload *workload, int64_t partitions)
{
    const json_t *spec = workload->spec;
    struct kf_sink_name sinks[KF_MOST_SINKS];
    if (!partitions)
        json_object_del(workload->spec, "feed");
    size_t count = 0;
    /* A command's text may hold a password. */
    for (const char *sink; (sink = kf_spec_sink(spec, count)); count++)
        sinks[count] =
            (struct kf_sink_name){kf_sink_as(sink, "command") ? "the sink's command" : sink,
                                  count >= json_array_size(json_object_get(spec, "sink"))};
    for (; (int64_t)workload->unread < partitions; workload->unread++)
        KF_PUSH(&workload->is_read, false);
    workload->state = KF_WORKLOAD_IS_WAITING;
    if (!kf_spec_input(spec))
        return;
    kf_bus_emit(
        workload->setup.proxy->bus,
        &(struct kf_event){KF_EVENT_WORKLOAD, .workload = {workload->setup.tracker->scope,
                                                           kf_spec_input(spec),
                                                           kf_json_text(spec, "guarantee"),
                                                           partitions,
                                                           json_object_get(spec, "source") != NULL,
                                                           {sinks, count}}});
    kf_timer_set(workload->timer, TICK_MS);
}

static void end(struct kf_workload *workload, enum kf_workload_state state)
{
    emit_ranges(workload);
    event_del(workload->timer);
    if (workload->state != KF_WORKLOAD_IS_OPENING && kf_spec_input(workload->spec))
        kf_bus_emit(workload->setup.proxy->bus,
                    &(struct kf_event){KF_EVENT_WORKLOAD_END,
                                       .workload = {workload->setup.tracker->scope,
                                                    .problem = state == KF_WORKLOAD_HAS_FAILED
                                                                   ? workload->failure.message
                                                                   : workload->problem,
                                                    workload->was_killed}});
    workload->state = state;
}

static void on_message(void *context, const struct kf_workload_message *message, const char *text)
{
    struct kf_workload *workload = context;
    if (workload->state >= KF_WORKLOAD_IS_FINISHED)
        return;
    switch (message->verb) {
    case KF_WORKLOAD_ENDS_AT:
        kf_replace(&workload->setup.proxy->log_start.topic, kf_spec_input(workload->spec));
        KF_PUSH(&workload->setup.proxy->log_start.offsets, message->offset);
        break;
    case KF_WORKLOAD_OPENED:
        on_opened(workload, message->partition);
        break;
    case KF_WORKLOAD_INPUT:
        kf_range_batch_add(&workload->input,
                           (struct kf_offset_range){message->partition, message->offset, 1});
        break;
    case KF_WORKLOAD_OUTPUT:
        kf_range_batch_add(&workload->output,
                           (struct kf_offset_range){message->partition, message->offset, 1,
                                                    message->sink,
                                                    unsafe_until_ms(workload, message)});
        break;
    case KF_WORKLOAD_STOPPED:
        emit_ranges(workload);
        workload->stopped_ms = kf_now_ms();
        workload->state = KF_MAX(workload->state, KF_WORKLOAD_IS_CATCHING_UP);
        break;
    case KF_WORKLOAD_NOTE:
        workload->setup.say("%s", text);
        break;
    case KF_WORKLOAD_PROBLEM:
        workload->problem = workload->problem ? workload->problem : kf_strdup(text);
        break;
    default:
        kf_error_set(&workload->failure, "%s", text);
        end(workload, message->verb == KF_WORKLOAD_FINISHED ? KF_WORKLOAD_IS_FINISHED
                                                            : KF_WORKLOAD_HAS_FAILED);
    }
}

struct kf_workload *kf_workload_start(const struct kf_workload_setup *setup, struct kf_error *error)
{
    struct kf_workload *workload = kf_alloc(sizeof *workload);
    workload->setup = *setup;
    workload->spec = kf_spec_for_run(setup->spec, setup->token);
    workload->timer = kf_must(evtimer_new(setup->proxy->base, on_tick, workload));
    json_object_set(workload->spec, "login", setup->login ? (json_t *)setup->login : json_null());
    if (setup->proxy->options->fresh_names && !setup->tracker->scope)
        json_object_set_new(workload->spec, "starts_at_end", json_true());
    kf_bus_subscribe(setup->proxy->bus, on_event, workload);
    KF_PUSH(&setup->proxy->summaries.watchers,
            (struct kf_record_watcher){on_produced, on_acknowledged, workload});
    if (kf_child_start(&workload->child, setup->proxy, workload->spec, on_message, workload, error))
        return workload;
    kf_workload_free(workload);
    return NULL;
}

bool kf_workload_reads_stdout(const struct kf_workload *workload)
{
    for (size_t i = 0; kf_spec_sink(workload->spec, i); i++)
        if (strcmp(kf_spec_sink(workload->spec, i), "stdout") == 0)
            return true;
    return false;
}

int kf_workload_open_stdout(void *context, struct kf_error *error)
{
    const struct kf_workload *workload = context;
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    const char *name =
        master >= 0 && grantpt(master) == 0 && unlockpt(master) == 0 ? ptsname(master) : NULL;
    int terminal = name ? open(name, O_WRONLY | O_NOCTTY | O_CLOEXEC) : -1;
    struct termios modes;
    if (terminal >= 0 && tcgetattr(terminal, &modes) == 0) {
        /* Its bytes pass as they are, and no logger wraps a line in the middle of an id. */
        cfmakeraw(&modes);
        tcsetattr(terminal, TCSANOW, &modes);
        ioctl(terminal, TIOCSWINSZ, &(struct winsize){TERMINAL_ROWS, TERMINAL_COLUMNS});
        kf_child_send(&workload->child, (struct kf_workload_message){KF_WORKLOAD_READ}, NULL,
                      master);
    } else {
        kf_error_set(error, "cannot open a terminal for --sink stdout: %s", strerror(errno));
    }
    if (master >= 0)
        close(master);
    return terminal;
}

void kf_workload_stop(struct kf_workload *workload)
{
    if (workload->state >= KF_WORKLOAD_IS_STOPPING)
        return;
    workload->state = KF_WORKLOAD_IS_STOPPING;
    send_verb(workload, KF_WORKLOAD_STOP);
}

void kf_workload_finish(struct kf_workload *workload, bool command_was_killed)
{
    kf_workload_stop(workload);
    if (workload->state >= KF_WORKLOAD_IS_FINISHING)
        return;
    workload->state = KF_WORKLOAD_IS_FINISHING;
    workload->was_killed = command_was_killed;
    send_verb(workload, KF_WORKLOAD_FINISH);
}

bool kf_workload_is_drained(const struct kf_workload *workload, int64_t settle_ms)
{
    const struct kf_tracker *tracker = workload->setup.tracker;
    const struct kf_model *model = workload->setup.proxy->faults->model;
    if (workload->state != KF_WORKLOAD_IS_CATCHING_UP)
        return workload->state > KF_WORKLOAD_IS_CATCHING_UP;
    if (!kf_tracker_has_sinks(tracker))
        return true;
    int64_t idle_ms = kf_now_ms() - KF_MAX(tracker->progress_ms, workload->stopped_ms);
    bool is_all_shown =
        tracker->counts.handled + tracker->counts.dead_lettered == tracker->counts.fed;
    if (idle_ms < QUIET_MS && (!is_all_shown || kf_later_topic(tracker, model)))
        return false;
    bool may_back_off = kf_later_lag(tracker, model);
    for (size_t i = 0; i < model->groups.count; i++)
        may_back_off |= model->groups.items[i]->protocol == KF_PROTOCOL_SHARE;
    int64_t patience_ms = may_back_off ? KF_MAX(settle_ms, BACKOFF_MS) : settle_ms;
    /* A scope cannot end the application to make it flush, so what it has committed may yet show.
     */
    bool may_flush = tracker->scope && kf_tracker_counts(tracker).pending;
    return (kf_has_caught_up(tracker, model) && !may_flush) ||
           KF_MIN(idle_ms, kf_now_ms() - workload->unsettled_ms) > patience_ms ||
           idle_ms > patience_ms + LONGEST_REBALANCE_MS;
}

static void free_times(void *times)
{
    free(((kf_offset_times *)times)->items);
    free(times);
}

void kf_workload_free(struct kf_workload *workload)
{
    if (!workload)
        return;
    struct kf_activity_summaries *summaries = &workload->setup.proxy->summaries;
    for (size_t i = summaries->watchers.count; i-- > 0;)
        if (summaries->watchers.items[i].context == workload)
            KF_SWAP_REMOVE(&summaries->watchers, i);
    kf_bus_unsubscribe(workload->setup.proxy->bus, workload);
    kf_child_free(&workload->child);
    event_free(workload->timer);
    kf_range_batch_free(&workload->input);
    kf_range_batch_free(&workload->output);
    kf_range_batch_free(&workload->acknowledged);
    kf_map_free(&workload->produced, free_times);
    json_decref(workload->spec);
    free(workload->is_read.items);
    free(workload->problem);
    free(workload);
}
