/* Each member's timeouts and topics, and how near it came to those timeouts. */
#include <inttypes.h>

#include "report/diagnoses.h"
#include "report/json_number.h"

/* A heartbeat is usually due every third of the session. */
enum { SESSION_WARNS_PERCENT = 70, POLL_WARNS_PERCENT = 70, MOST_LINES = 4, MOST_TOPICS = 3 };

static json_t *positive(int64_t ms)
{
    return kf_known_number(ms > 0 ? ms : KF_UNKNOWN);
}

json_t *kf_margins_json(const struct kf_member *member)
{
    json_t *topics = json_array();
    for (size_t i = 0; i < member->topics.count; i++)
        json_array_append_new(topics, json_string(member->topics.items[i]->name));
    return json_pack("{s:o, s:{s:o, s:o, s:o, s:o}}", "subscription", topics, "margins",
                     "session_timeout_ms", positive(member->session_timeout_ms),
                     "longest_heartbeat_gap_ms", positive(member->margins.silence_ms),
                     "poll_interval_ms", positive(member->rebalance_timeout_ms),
                     "longest_poll_gap_ms", positive(kf_longest_poll_gap_ms(member)));
}

/* Members that have the same topics and timeouts share a line. */
struct alike {
    const struct kf_member *first, *most_silent, *slowest;
    size_t count;
};

static bool are_alike(const struct kf_member *one, const struct kf_member *other)
{
    return one->subscription == other->subscription &&
           one->session_timeout_ms == other->session_timeout_ms &&
           one->rebalance_timeout_ms == other->rebalance_timeout_ms;
}

static int64_t percent(int64_t used_ms, int64_t limit_ms)
{
    return limit_ms > 0 ? used_ms * 100 / limit_ms : 0;
}

static void add_timeout(struct kf_buffer *line, const char *what, int64_t limit_ms, int64_t used_ms)
{
    if (limit_ms > 0)
        kf_buffer_printf(line, "; %s %s", what, kf_duration_show(limit_ms).text);
    if (limit_ms > 0 && used_ms > 0)
        kf_buffer_printf(line, ", %" PRId64 "%% used", percent(used_ms, limit_ms));
}

static void write_alike(const struct kf_page *page, const struct alike *alike, bool are_all)
{
    const struct kf_member *member = alike->first;
    int64_t silence_ms = alike->most_silent->margins.silence_ms;
    int64_t poll_ms = kf_longest_poll_gap_ms(alike->slowest);
    struct kf_buffer line = {0};
    kf_buffer_puts(&line, are_all ? "Reads " : kf_page_member(page, member));
    if (!are_all && alike->count > 1)
        kf_buffer_printf(&line, " and %zu more read ", alike->count - 1);
    else if (!are_all)
        kf_buffer_puts(&line, " reads ");
    for (size_t i = 0; i < KF_MIN(member->topics.count, MOST_TOPICS); i++)
        kf_buffer_printf(&line, "%s%s", i ? ", " : "", member->topics.items[i]->name);
    if (member->topics.count > MOST_TOPICS)
        kf_buffer_printf(&line, " and %zu more", member->topics.count - MOST_TOPICS);
    add_timeout(&line, "session", member->session_timeout_ms, silence_ms);
    add_timeout(&line, "poll interval", member->rebalance_timeout_ms, poll_ms);
    kf_page_line(page, 2, "%s", kf_buffer_text(&line));
    kf_buffer_free(&line);
    if (percent(silence_ms, member->session_timeout_ms) >= SESSION_WARNS_PERCENT &&
        !alike->most_silent->losses.count)
        kf_page_coloured(page, KF_WARNING, 2, "Little margin: %s went %s without a heartbeat",
                         kf_page_member(page, alike->most_silent),
                         kf_duration_show(silence_ms).text);
    if (percent(poll_ms, member->rebalance_timeout_ms) >= POLL_WARNS_PERCENT &&
        !alike->slowest->losses.count)
        kf_page_coloured(page, KF_WARNING, 2,
                         "Little margin: %s took up to %s between polls (inferred)",
                         kf_page_member(page, alike->slowest), kf_duration_show(poll_ms).text);
}

void kf_margins_text(const struct kf_page *page, const struct kf_group *group)
{
    struct alike lines[MOST_LINES];
    size_t count = 0;
    for (size_t m = 0; m < group->members.count; m++) {
        const struct kf_member *member = group->members.items[m];
        size_t i = 0;
        while (i < count && !are_alike(lines[i].first, member))
            i++;
        if (!member->client || !member->admitted_ms || !member->topics.count || i == MOST_LINES)
            continue;
        if (i == count)
            lines[count++] = (struct alike){member, member, member};
        lines[i].count++;
        if (member->margins.silence_ms > lines[i].most_silent->margins.silence_ms)
            lines[i].most_silent = member;
        if (kf_longest_poll_gap_ms(member) > kf_longest_poll_gap_ms(lines[i].slowest))
            lines[i].slowest = member;
    }
    for (size_t i = 0; i < count; i++)
        write_alike(page, &lines[i], count == 1);
}
