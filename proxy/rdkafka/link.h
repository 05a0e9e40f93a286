/* The workload's end of its socket to kafault. */
#ifndef KF_RDKAFKA_LINK_H
#define KF_RDKAFKA_LINK_H

#include "base/memory.h"
#include "workload/message.h"

/* Moves the socket off standard input, so that no command inherits it. Returns its descriptor. */
int kf_link_open(void);
/* Waits for a message, and ends the process if kafault has gone. The caller frees the text. */
struct kf_workload_message kf_link_receive(char **text, int *fd);
/* It is sent at the next flush. */
void kf_link_send(struct kf_workload_message message);
/* These are sent at once. */
KF_PRINTF(2) void kf_link_say(enum kf_workload_verb verb, const char *format, ...);
void kf_link_flush(void);

#endif
