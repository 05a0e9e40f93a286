/* Java's format for properties. */
#ifndef KF_BASE_PROPERTIES_H
#define KF_BASE_PROPERTIES_H

#include <jansson.h>

#include "base/buffer.h"

/* An object of texts. It takes UTF-8, with or without a byte-order mark, UTF-16 with one, and
 * Latin-1. */
json_t *kf_properties_parse(struct kf_bytes bytes);

#endif
