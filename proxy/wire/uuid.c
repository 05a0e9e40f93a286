#include "wire/uuid.h"

#include <string.h>

enum { BITS = KF_UUID_SIZE * 8, DIGIT_BITS = 6, DIGITS = 22 };

static const char ALPHABET[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

struct kf_uuid_text kf_uuid_show(const uint8_t uuid[KF_UUID_SIZE])
{
    struct kf_uuid_text shown = {{0}};
    for (int digit = 0; digit < DIGITS; digit++) {
        int value = 0;
        for (int bit = digit * DIGIT_BITS; bit < (digit + 1) * DIGIT_BITS; bit++)
            value = value << 1 | (bit < BITS ? uuid[bit / 8] >> (7 - bit % 8) & 1 : 0);
        shown.text[digit] = ALPHABET[value];
    }
    return shown;
}

bool kf_uuid_parse(const char *text, uint8_t uuid[KF_UUID_SIZE])
{
    if (strlen(text) != DIGITS || strspn(text, ALPHABET) != DIGITS)
        return false;
    memset(uuid, 0, KF_UUID_SIZE);
    for (int bit = 0; bit < BITS; bit++) {
        ptrdiff_t value = strchr(ALPHABET, text[bit / DIGIT_BITS]) - ALPHABET;
        uuid[bit / 8] |= (uint8_t)((value >> (5 - bit % DIGIT_BITS) & 1) << (7 - bit % 8));
    }
    return true;
}
