/* APIs and error codes by number and by name, and what each API means to a proxy. */
#ifndef KF_WIRE_API_H
#define KF_WIRE_API_H

#include "base/error.h"
#include "wire/schema.h"

enum kf_trait {
    /* kafault must understand it, so clients are offered no version newer than the table's. */
    KF_MUST_READ = 1 << 0,
    /* A consumer sends it to its group's coordinator. */
    KF_COORDINATES = 1 << 1,
    KF_HEARTBEATS = 1 << 2,
    KF_FETCHES = 1 << 3,
    /* Only a producer sends it. */
    KF_PRODUCES = 1 << 4,
    /* It changes nothing on the broker, so a faked error can be laid over the true answer. */
    KF_READ_ONLY = 1 << 5,
    /* Its fields may go into a recording. */
    KF_RECORDABLE = 1 << 6,
    /* Every call is an event of its own. */
    KF_NOTABLE = 1 << 7,
    /* Other members feel the request before it is answered. */
    KF_AFFECTS_GROUP = 1 << 8,
    /* It may carry credentials, so no rule reads or changes its fields. */
    KF_SECRET = 1 << 9,
};

/* NULL for a key that the table lacks. */
const struct kf_api *kf_api_by_key(int key);
/* Forgives case. NULL, with the nearest name in the error, if there is none. */
const struct kf_api *kf_api_by_name(const char *name, struct kf_error *error);
/* Whether the API has any of the traits. False for NULL. */
bool kf_api_is(const struct kf_api *api, unsigned traits);
/* Whether clients send it only in reaction to something, so that its calls can be counted. */
bool kf_api_is_reaction(const struct kf_api *api);

/* NULL for a code that the table lacks. */
const char *kf_error_name(int code);
KF_MUST_USE bool kf_error_by_name(const char *name, int16_t *code, struct kf_error *error);

/* The direct child of that name, in any version, or NULL. */
const struct kf_field *kf_field_child(const struct kf_field *parent, const char *name);
/* Whether any field below `parent` has the role. */
bool kf_field_has_role(const struct kf_field *parent, enum kf_role role);
const char *kf_type_name(enum kf_type type);

#endif
