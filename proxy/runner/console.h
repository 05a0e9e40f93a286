/* kafault's own words go to standard error; standard output belongs to the command. */
#ifndef KF_RUNNER_CONSOLE_H
#define KF_RUNNER_CONSOLE_H

#include "check/verdict.h"

/* From here on each line is a JSON object. */
void kf_console_use_json(void);
bool kf_console_uses_json(void);
/* From here on a thread writes the lines, and drops any beyond 4 MiB that are not being read. */
void kf_console_spool(void);
/* Waits for that thread. False if it is stuck. */
bool kf_console_sync(void);
void kf_console_end_spool(bool is_patient);

/* One line, whatever the arguments hold. */
KF_PRINTF(1) void kf_say(const char *format, ...);
/* For a script's error, whose traceback has several lines. */
void kf_say_lines(const char *text);
/* The text report, or in JSON the verdict. */
void kf_say_report(const struct kf_analysis *analysis);
/* Says the error, and returns KF_EXIT_ERROR. */
enum kf_exit kf_fail_with(const struct kf_error *error);
/* The error that ended the command before it had a report, or NULL. kf_fail_with keeps it too. */
const char *kf_console_failure(void);
void kf_console_keep_failure(const struct kf_error *error);
/* A kf_event_handler that prints notes. It has no context. */
void kf_console_on_event(void *unused, const struct kf_event *event);

/* Likewise, for each fault that is armed or ends. */
void kf_console_on_fault(void *unused, const struct kf_event *event);

#endif
