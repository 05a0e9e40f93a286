#include "relay/warnings.h"

#include <stdlib.h>

enum { INTERVAL_MS = 60000, MOST_WARNINGS = 256 };

void kf_warn(struct kf_warnings *warnings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = kf_vformat(format, arguments);
    va_end(arguments);
    if (warnings->bus->now_ms() - warnings->since_ms > INTERVAL_MS) {
        kf_map_free(&warnings->given, NULL);
        warnings->since_ms = warnings->bus->now_ms();
    }
    if (warnings->given.count < MOST_WARNINGS && !kf_map_get(&warnings->given, kf_text_key(text))) {
        kf_map_put(&warnings->given, kf_text_key(text), warnings);
        kf_bus_note(warnings->bus, "%s", text);
    }
    free(text);
}
