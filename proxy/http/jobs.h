/* Answers that a forked copy of the process writes, since they take long or read the disk. */
#ifndef KF_HTTP_JOBS_H
#define KF_HTTP_JOBS_H

#include "http/state.h"
#include "process/job.h"

/* What such work may begin with besides a verdict. */
enum { KF_JOB_DONE = 8, KF_JOB_NOT_FOUND = 9 };

/* False if too many run already. The exchange then waits, and is handled again later. */
bool kf_may_start_job(const struct kf_control *control, struct kf_exchange *exchange);

void kf_reply_from_job(struct kf_control *control, struct kf_exchange *exchange,
                       const char *media_type, kf_job_work *work, void *input);

/* Answers an exchange that has a job, as far as that has got. */
void kf_continue_job(struct kf_exchange *exchange);

#endif
