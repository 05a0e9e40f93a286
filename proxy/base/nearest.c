#include "base/nearest.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST = 64 };

static size_t fold(const char *name, char folded[LONGEST + 1])
{
    size_t size = 0;
    for (; *name && size < LONGEST; name++)
        if (*name != '_' && *name != '-')
            folded[size++] = (char)tolower((unsigned char)*name);
    folded[size] = '\0';
    return size;
}

/* Edits needed to turn one name into the other, where swapping two neighbours is one edit. */
static size_t distance_between(const char *typed, const char *name)
{
    char a[LONGEST + 1];
    char b[LONGEST + 1];
    size_t a_size = fold(typed, a);
    size_t b_size = fold(name, b);
    int cost[LONGEST + 1][LONGEST + 1] = {{0}};
    for (size_t i = 0; i <= a_size; i++) {
        for (size_t j = 0; j <= b_size; j++) {
            if (!i || !j) {
                cost[i][j] = (int)(i + j);
                continue;
            }
            int best = KF_MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = KF_MIN(best, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = KF_MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    /* A name that was only cut short, as "kill" for "kill-member", is as near as two slips. */
    bool cut_short = a_size >= 4 && strstr(b, a);
    return (size_t)(cut_short ? KF_MIN(cost[a_size][b_size], 2) : cost[a_size][b_size]);
}

void kf_nearest_offer(struct kf_nearest *nearest, const char *name)
{
    if (!name)
        return;
    size_t distance = distance_between(nearest->typed, name);
    if (!nearest->best || distance < nearest->distance) {
        nearest->best = name;
        nearest->distance = distance;
    }
}

bool kf_nearest_is_match(const struct kf_nearest *nearest)
{
    return nearest->best && nearest->distance == 0;
}

void kf_nearest_explain(const struct kf_nearest *nearest, const char *what, struct kf_error *error)
{
    if (nearest->best)
        kf_error_set(error, "unknown %s \"%s\"; did you mean \"%s\"?", what, nearest->typed,
                     nearest->best);
    else
        kf_error_set(error, "unknown %s \"%s\"", what, nearest->typed);
}

int kf_choose(const char *typed, const char *const *names, size_t count, const char *what,
              struct kf_error *error)
{
    struct kf_nearest nearest = {.typed = typed};
    for (size_t i = 0; i < count; i++) {
        if (names[i] && strcmp(typed, names[i]) == 0)
            return (int)i;
        kf_nearest_offer(&nearest, names[i]);
    }
    kf_nearest_explain(&nearest, what, error);
    return -1;
}
