/* Topic ids as Kafka's tools show them: 22 characters of URL-safe base64. */
#ifndef KF_WIRE_UUID_H
#define KF_WIRE_UUID_H

#include "base/memory.h"
#include "wire/schema.h"

struct kf_uuid_text {
    char text[23];
};

struct kf_uuid_text kf_uuid_show(const uint8_t uuid[KF_UUID_SIZE]);
KF_MUST_USE bool kf_uuid_parse(const char *text, uint8_t uuid[KF_UUID_SIZE]);

#endif
