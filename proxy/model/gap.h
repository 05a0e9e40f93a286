/* Where events were not recorded, the model lets go of what it knew, and draws no conclusion. */
#ifndef KF_MODEL_GAP_H
#define KF_MODEL_GAP_H

#include "model/model.h"

/* Its members are taken up again by the events that follow the gap. */
void kf_gap_lose_client(const struct kf_client *client, int64_t at_ms);

#endif
