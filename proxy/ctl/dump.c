#include "ctl/dump.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/json.h"
#include "base/text.h"
#include "recording/pieces.h"
#include "runner/console.h"
#include "runner/output.h"

static bool fetch(const struct kf_ctl_client *client, const struct kf_target *from,
                  const char *name, const char *directory, struct kf_error *error)
{
    /* The name becomes a path here, so it is not taken on trust. */
    if (!name || !kf_is_piece_name(name))
        return KF_FAIL(error, "%s lists a file that is no piece of a recording", from->url);
    char *path = kf_format("/v1/pieces/%s", name);
    kf_answers answers = kf_ctl_ask(client, from, (struct kf_ctl_request){"GET", path});
    struct kf_bytes bytes = kf_buffer_bytes(&answers.items->body);
    /* A piece is gzipped once it is complete, which may be since it was listed. */
    bool is_gzipped = bytes.size && bytes.data[0] != '{';
    char *plain = kf_format("%s/%.*s.jsonl", directory, (int)strcspn(name, "."), name);
    char *file = kf_format("%s%s", plain, is_gzipped ? ".gz" : "");
    bool is_kept = kf_answer_is_good(answers.items)
                       ? kf_write_atomically(file, bytes, error)
                       : KF_FAIL(error, "%s", answers.items->failure.message);
    if (is_kept && is_gzipped)
        unlink(plain);
    free(plain);
    kf_answers_free(&answers);
    free(file);
    free(path);
    return is_kept;
}

bool kf_dump(const struct kf_ctl_client *client, const kf_answers *listings, const char *directory)
{
    struct kf_error error;
    int64_t kept = 0;
    bool is_whole = true;
    for (size_t a = 0; a < listings->count; a++) {
        const json_t *pieces = json_object_get(listings->items[a].json, "pieces");
        is_whole &= kf_answer_is_good(&listings->items[a]);
        if (json_array_size(pieces) && mkdir(directory, 0777) != 0 && errno != EEXIST) {
            kf_say("cannot make the directory %s: %s", directory, strerror(errno));
            return false;
        }
        for (size_t i = 0; i < json_array_size(pieces); i++) {
            const char *name = kf_json_text(json_array_get(pieces, i), "name");
            bool is_kept = fetch(client, listings->items[a].from, name, directory, &error);
            if (!is_kept)
                kf_say("%s", error.message);
            kept += is_kept;
            is_whole &= is_kept;
        }
    }
    if (kept)
        kf_say("fetched %lld piece%s; \"kafault report %s\" explains them", (long long)kept,
               kf_plural(kept), directory);
    else if (is_whole)
        kf_say("no piece was fetched");
    return is_whole && kept;
}
