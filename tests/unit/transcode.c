/*
 * Reads lines of "KEY VERSION request|response HEX". For each it prints the body encoded again, in
 * hex, and its values as JSON; or "undecodable".
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "recording/message_json.h"
#include "wire/codec.h"

static void transcode(char *line)
{
    int key = (int)strtol(strsep(&line, " "), NULL, 10);
    int version = (int)strtol(strsep(&line, " "), NULL, 10);
    bool is_response = strcmp(strsep(&line, " "), "response") == 0;
    struct kf_buffer body = {0};
    for (; line && line[0] && line[1]; line += 2)
        *kf_buffer_extend(&body, 1) = (uint8_t)strtol((char[]){line[0], line[1], 0}, NULL, 16);

    struct kf_arena arena = {0};
    struct kf_buffer out = {0};
    const struct kf_message *message =
        kf_decode(&arena, kf_api_by_key(key), version, is_response, kf_buffer_bytes(&body));
    if (message) {
        kf_encode(kf_message_copy(message), &out);
        for (size_t i = 0; i < out.size; i++)
            printf("%02x", out.data[i]);
        out.size = 0;
        kf_message_to_json(message, &out);
    }
    printf("%s %s\n", message ? "" : "undecodable", kf_buffer_text(&out));
    kf_buffer_free(&out);
    kf_buffer_free(&body);
    kf_arena_free(&arena);
}

int main(void)
{
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, stdin) > 0)
        transcode(line);
    free(line);
    return 0;
}
