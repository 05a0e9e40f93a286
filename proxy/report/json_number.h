/* How the JSON report shows a number that may be unknown. */
#ifndef KF_REPORT_JSON_NUMBER_H
#define KF_REPORT_JSON_NUMBER_H

#include <jansson.h>

#include "event/event.h"

/* Null for KF_UNKNOWN. */
static inline json_t *kf_known_number(int64_t number)
{
    return number == KF_UNKNOWN ? json_null() : json_integer(number);
}

#endif
