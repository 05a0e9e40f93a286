/* The HTTP interface. docs/openapi.yaml describes it. */
#ifndef KF_HTTP_CONTROL_H
#define KF_HTTP_CONTROL_H

#include "check/analysis.h"
#include "http/options.h"
#include "recording/flight.h"
#include "recording/snapshot.h"
#include "recording/writer.h"
#include "relay/proxy.h"

/* All of it is borrowed, and must outlive the control port. */
struct kf_control_setup {
    const struct kf_control_options *options;
    struct kf_proxy *proxy;
    struct kf_analysis *analysis;
    const char *scenarios;    /* their directory */
    struct kf_flight *flight; /* without --record-dir, it has no directory */
    const struct kf_writer *writer;
    const struct kf_piece_snapshot *snapshot;
    /* Stops the script of --script, calls kf_control_stop_scripts, and removes every fault. */
    void (*disarm)(void *context, const char *why);
    void *context;
    /* For scopes that feed and read records, as struct kf_workload_setup has them. */
    const json_t *login;
    void (*say)(const char *format, ...);
};

/* Reads the token and the certificate, and takes the port. NULL on error. */
struct kf_control *kf_control_open(const struct kf_control_setup *setup, struct kf_error *error);
void kf_control_serve(struct kf_control *control);
/* Where a client on this host reaches it. The caller frees it. */
char *kf_control_url(const struct kf_control *control);
/* Reads the token and the certificate again, and changes nothing if either is bad. */
KF_MUST_USE bool kf_control_reload(struct kf_control *control, struct kf_error *error);
/* Those that were still running count as unfinished, for this reason. */
void kf_control_stop_scripts(struct kf_control *control, const char *why);
/* Keeps the last `most` scripts that are over. */
void kf_control_forget(struct kf_control *control, size_t most);
/* From here on it arms nothing, and /healthz says so. */
void kf_control_drain(struct kf_control *control);
/* Takes NULL. */
void kf_control_free(struct kf_control *control);

#endif
