/* /v1/advertise: the host and the ports that clients are told. */
#ifndef KF_CONTROL_ADVERTISE_H
#define KF_CONTROL_ADVERTISE_H

#include "control/state.h"

kf_handler kf_get_advertisement;
kf_handler kf_put_advertisement;

#endif
