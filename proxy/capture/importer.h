/* Packets in; a recording's lines out. */
#ifndef KF_CAPTURE_IMPORTER_H
#define KF_CAPTURE_IMPORTER_H

#include "capture/connections.h"
#include "capture/draft.h"

struct kf_importer {
    struct kf_taps taps;
    struct kf_tcp_connections connections;
    struct kf_draft draft;
    const char *recorder;
};

/* It borrows all three. `scratch` is an empty file, and `recorder` the recording's id. */
void kf_importer_init(struct kf_importer *importer, FILE *scratch, kf_ports ports,
                      const char *recorder);
void kf_importer_add(struct kf_importer *importer, const struct kf_packet *packet);
/* After the last packet. Fails if there is nothing to record. Otherwise the draft can be read. */
KF_MUST_USE bool kf_importer_end(struct kf_importer *importer, struct kf_error *error);
/* End it first. */
void kf_importer_free(struct kf_importer *importer);

#endif
