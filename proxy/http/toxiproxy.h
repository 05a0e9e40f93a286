/* Toxiproxy's API, for the one proxy named "kafka". Its toxics are faults like any other. */
#ifndef KF_HTTP_TOXIPROXY_H
#define KF_HTTP_TOXIPROXY_H

#include "http/state.h"

kf_handler kf_toxiproxy_version;
kf_handler kf_toxiproxy_reset;
kf_handler kf_toxiproxy_populate;
kf_handler kf_toxiproxy_list;
kf_handler kf_toxiproxy_create;
kf_handler kf_toxiproxy_show;
kf_handler kf_toxiproxy_update;
kf_handler kf_toxiproxy_delete;
kf_handler kf_toxiproxy_list_toxics;
kf_handler kf_toxic_create;
kf_handler kf_toxic_show;
kf_handler kf_toxic_update;
kf_handler kf_toxic_delete;

void kf_toxiproxy_free(struct kf_control *control);

#endif
