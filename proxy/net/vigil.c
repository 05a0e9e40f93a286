#include "net/vigil.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void kf_vigil_add(struct kf_vigil *vigil, int64_t pid)
{
    for (size_t i = 0; i < vigil->pids.count; i++)
        if (vigil->pids.items[i] == pid)
            return;
    if (pid > 0)
        KF_PUSH(&vigil->pids, pid);
}

/* A signal would still reach one that has ended and waits for its parent. */
static bool runs(int64_t pid)
{
    char text[128];
    snprintf(text, sizeof text, "/proc/%" PRId64 "/stat", pid);
    FILE *file = fopen(text, "re");
    if (!file)
        return errno != ENOENT;
    const char *after_name = fgets(text, sizeof text, file) ? strrchr(text, ')') : NULL;
    fclose(file);
    return after_name && strncmp(after_name, ") Z", 3) != 0;
}

void kf_vigil_look(struct kf_vigil *vigil, const struct kf_stream *stream)
{
    for (size_t i = vigil->pids.count; i-- > 0;) {
        int64_t pid = vigil->pids.items[i];
        if (runs(pid))
            continue;
        KF_SWAP_REMOVE(&vigil->pids, i);
        kf_stream_emit(stream, &(struct kf_event){KF_EVENT_GONE, .gone = {pid}});
    }
}

void kf_vigil_free(struct kf_vigil *vigil)
{
    free(vigil->pids.items);
}
