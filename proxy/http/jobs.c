#include "http/jobs.h"

#include "check/verdict.h"
#include "http/input.h"
#include "relay/clock.h"

enum { LONGEST_MS = 10 * 60 * 1000, MOST_AT_ONCE = 2, MOST_UNSENT = 1 << 20, POLL_MS = 10 };

bool kf_may_start_job(const struct kf_control *control, struct kf_exchange *exchange)
{
    exchange->wait_until_ms = exchange->began_ms + LONGEST_MS;
    /* Each copy of the process may come to cost as much memory as the original. */
    return kf_server_jobs(&control->server) < MOST_AT_ONCE;
}

static void wake_server(void *server)
{
    kf_server_wake(server);
}

void kf_reply_from_job(struct kf_control *control, struct kf_exchange *exchange,
                       const char *media_type, kf_job_work *work, void *input)
{
    struct kf_error error;
    exchange->media_type = media_type;
    exchange->wait_until_ms = exchange->began_ms + LONGEST_MS;
    exchange->job =
        kf_job_start(control->server.base, work, input, wake_server, &control->server, &error);
    if (!exchange->job)
        kf_reply_error(exchange, KF_HTTP_UNAVAILABLE, NULL, "%s", error.message);
}

static void add_verdict(struct kf_exchange *exchange)
{
    if (exchange->job->result != KF_JOB_DONE)
        kf_exchange_add_header(exchange, KF_VERDICT_HEADER,
                               kf_verdict_name((enum kf_exit)exchange->job->result));
}

/* A long answer goes out as it is written, and no faster than its reader takes it. */
static void send_parts(struct kf_exchange *exchange)
{
    struct kf_job *job = exchange->job;
    int64_t last_ms = exchange->began_ms + LONGEST_MS;
    if (!exchange->is_in_parts) {
        add_verdict(exchange);
        kf_reply_in_parts(exchange, exchange->media_type);
    }
    bool is_over = !job->readable || kf_now_ms() >= last_ms;
    if (is_over || kf_exchange_unsent(exchange) < MOST_UNSENT)
        kf_reply_part(exchange, kf_job_take_output(job));
    if (is_over)
        kf_reply_end(exchange, job->is_whole);
    else
        exchange->wait_until_ms = job->is_full ? kf_now_ms() + POLL_MS : last_ms;
}

void kf_continue_job(struct kf_exchange *exchange)
{
    struct kf_job *job = exchange->job;
    if (exchange->is_in_parts || job->is_full) {
        send_parts(exchange);
    } else if (job->readable && kf_exchange_may_wait(exchange)) {
        return;
    } else if (!job->is_whole) {
        kf_reply_error(exchange, KF_HTTP_UNAVAILABLE, NULL, "the answer could not be finished");
    } else if (job->result == KF_JOB_NOT_FOUND) {
        kf_reply_error(exchange, KF_HTTP_NOT_FOUND, "name", "there is no piece %s",
                       exchange->names[0]);
    } else {
        add_verdict(exchange);
        kf_reply_with(exchange, exchange->media_type, kf_job_take_output(job));
    }
}
