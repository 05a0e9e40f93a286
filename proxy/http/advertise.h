/* /v1/advertise: the host and the ports that clients are told. */
#ifndef KF_HTTP_ADVERTISE_H
#define KF_HTTP_ADVERTISE_H

#include "http/state.h"

kf_handler kf_get_advertisement;
kf_handler kf_put_advertisement;

void kf_advertisements_reset(struct kf_control *control);

#endif
