/* Reads capture files with libpcap, and gives the packets of them all in the order of time. */
#ifndef KF_CAPTURE_FILES_H
#define KF_CAPTURE_FILES_H

#include "base/error.h"
#include "capture/packet.h"

/* Set the first three, and zero the rest. */
struct kf_capture_files {
    char *const *paths; /* "-" is standard input */
    size_t count;
    void (*warn)(const char *text); /* of a file that is cut or damaged, and is read up to there */

    struct kf_capture_file *all; /* by the times of their first packets */
    size_t begun;
    KF_VEC(struct kf_capture_file *) reading;
    struct kf_capture_file *last; /* whose packet was given last */
    bool has_failed;
};

/* Looks into every file. Close them even if this fails. */
KF_MUST_USE bool kf_capture_files_open(struct kf_capture_files *files, struct kf_error *error);
/* The packet lasts until the next call. NULL at the end, or with `has_failed` and the error set. */
const struct kf_packet *kf_capture_files_next(struct kf_capture_files *files,
                                              struct kf_error *error);
void kf_capture_files_close(struct kf_capture_files *files);

#endif
