/*
 * Who is a member? Group requests name a member id, which changes whenever a consumer starts over.
 * A new id continues the member with the same instance id, else the one on the same connection,
 * else the client's only member without a live id.
 */
#ifndef KF_MODEL_IDENTITY_H
#define KF_MODEL_IDENTITY_H

#include "model/group.h"

/* What a group request tells of its sender. */
struct kf_caller {
    struct kf_client *client;
    int64_t connection;
    const char *member_id, *instance_id;
};

/* The member that the caller is, or continues. NULL for a newcomer. */
struct kf_member *kf_member_find(const struct kf_group *group, const struct kf_caller *caller);
/* As kf_member_find, but adds a newcomer, and ties the member to the caller's connection. */
struct kf_member *kf_member_find_or_add(struct kf_group *group, const struct kf_caller *caller);
void kf_member_track(struct kf_member *member);
/* Drops from the group's tracked members those that are out of it, and no longer fetch or must
 * rejoin. */
void kf_group_prune_tracked(struct kf_group *group, int64_t at_ms);
/* The member's registration with that id, added if the group has none. */
struct kf_registration *kf_member_register(struct kf_member *member, const char *member_id);

/* Its member goes by this id now, though a late answer may have given it a newer one. */
void kf_member_use(struct kf_registration *registration);

/* Whether it is in its group, trying to be, or kept out by a kill. */
bool kf_member_is_present(const struct kf_member *member);
/* Whether its application is known to run on. */
bool kf_member_runs(const struct kf_member *member);
/* The member that the client's fetches must belong to. NULL if it has none, or several. */
struct kf_member *kf_client_sole_member(const struct kf_client *client);
/* Whether the client holds other members too, so that its fetches cannot be told apart. */
bool kf_member_shares_client(const struct kf_member *member);
/* Whether `name` is its name, one of its member ids, its instance id or its client id. */
bool kf_member_has_name(const struct kf_member *member, const char *name);
void kf_member_leave_client(struct kf_member *member);
/*
 * Takes the groups that are no longer in use, and their members, off the lists of a client that has
 * many, so that they cost its requests no time. A member comes back with its next group request.
 */
void kf_client_set_idle_aside(struct kf_client *client);

/* Where neither's process is known, those of one host are taken to. Either may be NULL. */
bool kf_clients_share_process(const struct kf_client *one, const struct kf_client *other);

#endif
