/*
 * What a recording holds that a replay could make happen again. plan.h picks among these moments,
 * and scripts/kafault/replay.lua plays them.
 */
#ifndef KF_REPLAY_SURVEY_H
#define KF_REPLAY_SURVEY_H

#include "check/story.h"

/* All but the last are steps of a script, under these names. */
#define KF_MOMENT_KINDS(X) \
    X(JOINS, "joins")      \
    X(SENDS, "sends")      \
    X(STABLE, "stable")    \
    X(FAULT, "fault")      \
    X(DOWN, "down")        \
    X(LEAVES, "leaves")    \
    X(STARTS, "starts")    \
    X(END, "end")          \
    X(CALLS, "calls")

#define KF_MOMENT_CONSTANT(constant, name) KF_MOMENT_##constant,
enum kf_moment_kind { KF_MOMENT_KINDS(KF_MOMENT_CONSTANT) };

typedef KF_VEC(const struct kf_member *) kf_members;

struct kf_moment {
    enum kf_moment_kind kind;
    int64_t at_ms;
    const struct kf_member *member; /* or NULL */
    const struct kf_api *api;       /* or NULL */
    bool on_response;
    bool is_optional;
    const struct kf_group *group; /* NULL if it may be any group's */

    json_t *keys; /* of its step */
    char *note;   /* for whoever reads the script, or NULL */
    size_t order; /* in which moments were found */
    bool is_dropped;
    bool is_injected;
    bool is_prologue;        /* it only sets the scene */
    bool matters;            /* a commit that was refused, or that a finding is about */
    bool may_race;           /* its sender had not heard of the rebalance */
    struct kf_moment *begun; /* what an end ends */
    int64_t id;              /* that ties it to its end in the script, or 0 */
    int64_t last_ms;         /* of the errors or failures that it stands for */

    /* Of a stable group. */
    kf_members members;
    const struct kf_member *leader;
    int64_t fetching_ms; /* when the last new owner first fetched, or 0 */
};

typedef KF_VEC(struct kf_moment *) kf_moments;

/* Set the window, and zero the rest. It must not move once it has heard an event. */
struct kf_survey {
    /* Times since the recording's start, or Unix times. KF_UNKNOWN leaves that side open. */
    int64_t from_ms, to_ms;

    struct kf_story story;
    kf_moments moments;
    struct kf_map calms;     /* the latest stable moment, by group */
    struct kf_map habits;    /* passive.c's, by member */
    struct kf_map arrivals;  /* the members that have joined */
    struct kf_map faults;    /* injected.c's, by id */
    struct kf_map incidents; /* passive.c's latest moments, by what they are about */
    size_t findings;
    int64_t injected_ms; /* of the first hit, or 0 */
    int64_t failed_ms;   /* of the first finding or failed command, or 0 */
    int64_t exited_ms;   /* when the command first ended by itself, or 0 */
    int64_t listened_ms; /* for silent members */
    char *obstacle;      /* why it cannot be replayed, or NULL */
};

/* A kf_listener whose context is the survey. */
void kf_survey_hear(void *context, const struct kf_event *event);
/* Sorts the moments by time. */
void kf_survey_end(struct kf_survey *survey);
void kf_survey_free(struct kf_survey *survey);

/* Takes `moment.keys`, which may be NULL. One outside the window is added as dropped. */
struct kf_moment *kf_survey_add(struct kf_survey *survey, struct kf_moment moment);
void kf_survey_add_end(struct kf_survey *survey, struct kf_moment *begun, int64_t at_ms);

/* Whether clients send it in reaction to something, so that its calls can be counted. */
bool kf_api_is_reaction(const struct kf_api *api);
/* Whether the step does something to the group, where the others only wait for it. */
bool kf_moment_disturbs(const struct kf_moment *moment);
/* Exact, where kf_duration_show rounds. */
json_t *kf_time_json(int64_t ms);

#endif
