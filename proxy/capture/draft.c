#include "capture/draft.h"

#include <errno.h>
#include <stdlib.h>

#include "recording/json_out.h"
#include "recording/line.h"

/* What follows it is a line, or for a connect event a struct opening. */
struct entry {
    int64_t at_ms, connection, type;
    size_t size;
};

struct opening {
    const struct kf_server *server;
    int64_t port;
    struct kf_ip_text address;
};

static void learn_name(struct kf_draft *draft, const char *id, const char *name)
{
    if (id && !kf_map_get(&draft->names, kf_text_key(id)))
        kf_map_put(&draft->names, kf_text_key(id), kf_strdup(name));
    if (id && !kf_map_get(&draft->first_ids, kf_text_key(name)))
        kf_map_put(&draft->first_ids, kf_text_key(name), kf_strdup(id));
}

void kf_draft_on_event(void *context, const struct kf_event *event)
{
    struct kf_draft *draft = context;
    struct entry entry = {event->at_ms, .type = event->type};
    draft->line.size = 0;
    if (event->type == KF_EVENT_TOPIC)
        learn_name(draft, event->topic.id, event->topic.name);
    if (event->type == KF_EVENT_CONNECT) {
        struct opening opening = {draft->taps->connecting, event->connect.port};
        memcpy(opening.address.text, event->connect.address, strlen(event->connect.address));
        kf_buffer_add(&draft->line, &opening, sizeof opening);
        entry.connection = event->connection;
    } else {
        kf_line_write(event, &draft->line);
    }
    entry.size = draft->line.size;
    if (!draft->failure && (!fwrite(&entry, sizeof entry, 1, draft->file) ||
                            !fwrite(draft->line.data, entry.size, 1, draft->file)))
        draft->failure = errno;
}

struct reading {
    struct kf_draft *draft;
    kf_line_handler *handler;
    void *context;
    int64_t lines, at_ms;
    size_t gaps;
};

static void give_line(struct reading *reading)
{
    reading->handler(reading->context, kf_buffer_bytes(&reading->draft->line));
    reading->lines++;
}

static void give_event(struct reading *reading, const struct kf_event *event)
{
    reading->draft->line.size = 0;
    kf_line_write(event, &reading->draft->line);
    give_line(reading);
}

static void give_gaps(struct reading *reading, int64_t until_ms)
{
    static const char *const names[] = KF_UNSEEN_NAMES;
    const struct kf_capture_coverage *coverage = &reading->draft->taps->coverage;
    for (; reading->gaps < coverage->gaps.count; reading->gaps++) {
        const struct kf_capture_gap *gap = &coverage->gaps.items[reading->gaps];
        if (gap->since_ms > until_ms)
            break;
        give_event(reading,
                   &(struct kf_event){
                       KF_EVENT_UNSEEN, KF_MAX(gap->since_ms, reading->at_ms),
                       .unseen = {gap->address, gap->client_id, names[gap->kind], gap->until_ms}});
    }
}

/* It tells nothing but the name, since the topic may not exist yet. */
static void give_name(void *context, void *id)
{
    struct reading *reading = context;
    const char *name = kf_map_get(&reading->draft->names, kf_text_key(id));
    give_event(reading,
               &(struct kf_event){KF_EVENT_TOPIC, reading->at_ms, .topic = {name, id, KF_UNKNOWN}});
}

/* Until Metadata named a topic, positions had its id for a name. */
static void name_topics(struct kf_draft *draft)
{
    static const char key[] = "\"topic\":";
    struct kf_buffer named = {0};
    const char *copied = kf_buffer_text(&draft->line);
    for (const char *at = copied; (at = strstr(at, key));) {
        at += strlen(key);
        struct kf_bytes id = {(const uint8_t *)at + 1, strcspn(at + 1, "\"")};
        const char *name = kf_map_get(&draft->names, id);
        if (!name)
            continue;
        kf_buffer_add(&named, copied, (size_t)(at - copied));
        kf_json_string(&named, name);
        copied = at + id.size + 2;
    }
    if (!named.size)
        return;
    kf_buffer_puts(&named, copied);
    kf_buffer_free(&draft->line);
    draft->line = named;
}

static bool give_entry(struct reading *reading, const struct entry *entry)
{
    struct kf_draft *draft = reading->draft;
    if (reading->lines)
        give_gaps(reading, entry->at_ms);
    reading->at_ms = entry->at_ms;
    draft->line.size = 0;
    if (!fread(kf_buffer_extend(&draft->line, entry->size), entry->size, 1, draft->file))
        return false;
    if (entry->type == KF_EVENT_FETCH || entry->type == KF_EVENT_PROGRESS)
        name_topics(draft);
    if (entry->type != KF_EVENT_CONNECT) {
        give_line(reading);
        if (entry->type == KF_EVENT_START)
            kf_map_visit(&draft->first_ids, give_name, reading);
        return true;
    }
    struct opening opening;
    memcpy(&opening, draft->line.data, sizeof opening);
    int64_t broker = kf_brokers_id_of(&draft->taps->brokers, opening.server);
    give_event(reading,
               &(struct kf_event){KF_EVENT_CONNECT, entry->at_ms, entry->connection,
                                  .connect = {opening.address.text, opening.port, broker}});
    return true;
}

bool kf_draft_read(struct kf_draft *draft, kf_line_handler *handler, void *context,
                   struct kf_error *error)
{
    struct reading reading = {draft, handler, context};
    if (!draft->failure && fseek(draft->file, 0, SEEK_SET) != 0)
        draft->failure = errno;
    for (struct entry entry; !draft->failure && fread(&entry, sizeof entry, 1, draft->file);)
        if (!give_entry(&reading, &entry))
            draft->failure = EIO;
    if (draft->failure || ferror(draft->file))
        return KF_FAIL(error,
                       "cannot use a temporary file: %s; set TMPDIR to a directory with room",
                       strerror(draft->failure ? draft->failure : errno));
    give_event(&reading,
               &(struct kf_event){KF_EVENT_END, reading.at_ms, .end = {NULL, reading.lines}});
    return true;
}

void kf_draft_free(struct kf_draft *draft)
{
    kf_map_free(&draft->names, free);
    kf_map_free(&draft->first_ids, free);
    kf_buffer_free(&draft->line);
}
