#include "wire/uuid.h"

#include <string.h>

#include <openssl/evp.h>

/* Kafka writes base64 for URLs, without its padding. */
enum { DIGITS = 22, PADDED = 24 };

static void translate(char *text, const char *from, const char *to)
{
    for (; (text = strpbrk(text, from)); text++)
        *text = to[*text == from[1]];
}

struct kf_uuid_text kf_uuid_show(const uint8_t uuid[KF_UUID_SIZE])
{
    char padded[PADDED + 1];
    struct kf_uuid_text shown = {{0}};
    EVP_EncodeBlock((unsigned char *)padded, uuid, KF_UUID_SIZE);
    memcpy(shown.text, padded, DIGITS);
    translate(shown.text, "+/", "-_");
    return shown;
}

bool kf_uuid_parse(const char *text, uint8_t uuid[KF_UUID_SIZE])
{
    char padded[] = "0123456789012345678901==";
    uint8_t bytes[PADDED];
    if (strlen(text) != DIGITS || strpbrk(text, "+/= \t\r\n"))
        return false;
    memcpy(padded, text, DIGITS);
    translate(padded, "-_", "+/");
    if (EVP_DecodeBlock(bytes, (unsigned char *)padded, PADDED) < KF_UUID_SIZE)
        return false;
    memcpy(uuid, bytes, KF_UUID_SIZE);
    return true;
}
