#include "report/html_update.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdlib.h>

#include "base/json.h"
#include "report/html.h"
#include "report/html_group.h"
#include "report/totals.h"

enum { SHORTEST_BLOCK = 256, LONG_LINE = 1024, LINES_IN_A_BLOCK = 8, DIGEST_BYTES = 9 };

struct update {
    json_t *have, *sections, *blocks;
};

static void add_block(const struct update *update, json_t *section, const char *text, size_t size)
{
    unsigned char hash[SHA256_DIGEST_LENGTH] = {0};
    char digest[2 * DIGEST_BYTES];
    SHA256((const unsigned char *)text, size, hash);
    EVP_EncodeBlock((unsigned char *)digest, hash, DIGEST_BYTES);
    json_array_append_new(section, json_string(digest));
    if (!json_object_get(update->have, digest))
        json_object_set_new(update->blocks, digest, json_stringn(text, size));
}

static bool ends_block(const char *line, const char *next)
{
    size_t size = (size_t)(next - line);
    bool is_before_field = *next == '"';
    return is_before_field || size >= LONG_LINE ||
           kf_hash((struct kf_bytes){(const uint8_t *)line, size}) % LINES_IN_A_BLOCK == 0;
}

static void add_section(const struct update *update, const char *text)
{
    json_t *section = json_array();
    for (const char *block = text, *line = text, *next; *line; line = next) {
        next = line + strcspn(line, "\n");
        next += *next != '\0';
        if (*next && (next - block < SHORTEST_BLOCK || !ends_block(line, next)))
            continue;
        add_block(update, section, block, (size_t)(next - block));
        block = next;
    }
    json_array_append_new(update->sections, section);
}

void kf_html_update(const struct kf_analysis *analysis, const char *have, FILE *out)
{
    struct update update = {json_object(), json_array(), json_object()};
    while (*have) {
        size_t length = strcspn(have, " ");
        kf_json_set_part(update.have, have, length, json_true());
        have += length + strspn(have + length, " ");
    }
    kf_groups listed = kf_listed_groups(&analysis->model);
    for (size_t i = 0; i <= listed.count; i++) {
        char *text = NULL;
        size_t size = 0;
        FILE *section = kf_must(open_memstream(&text, &size));
        if (i)
            kf_html_group(section, analysis, listed.items[i - 1]);
        else
            kf_html_run(section, analysis, listed);
        fclose(section);
        add_section(&update, kf_must(text));
        free(text);
    }
    json_t *json = json_pack("{s:o, s:o}", "sections", update.sections, "blocks", update.blocks);
    json_dumpf(kf_must(json), out, JSON_COMPACT);
    json_decref(json);
    json_decref(update.have);
    free(listed.items);
}
