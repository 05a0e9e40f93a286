#include "cli/console.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

void kf_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = kf_vformat(format, arguments);
    va_end(arguments);
    struct kf_buffer line = {0};
    kf_buffer_puts(&line, "kafault: ");
    kf_text_add_printable(&line, text);
    kf_buffer_puts(&line, "\n");
    fwrite(line.data, 1, line.size, stderr);
    kf_buffer_free(&line);
    free(text);
}

void kf_say_lines(const char *text)
{
    char *copy = kf_strdup(text);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
        kf_say("%s%s", line == copy ? "" : "  ", kf_text_trim(line));
    free(copy);
}

enum kf_exit kf_give_up(const struct kf_error *error)
{
    kf_say("%s", error->message);
    return KF_EXIT_UNABLE;
}

void kf_console_hear(void *unused, const struct kf_event *event)
{
    (void)unused;
    if (event->type == KF_EVENT_NOTE && event->note.source)
        kf_say("%s: %s", event->note.source, event->note.text);
    else if (event->type == KF_EVENT_NOTE)
        kf_say("%s", event->note.text);
}
