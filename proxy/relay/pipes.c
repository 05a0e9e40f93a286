#include "relay/pipes.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static void close_pipe(struct kf_pipe pipe)
{
    close(pipe.from);
    close(pipe.into);
}

#ifdef HAVE_SPLICE

/* The most that an ordinary user may ask for. A small pipe would cost more than it saves. */
enum { PIPE_SIZE = 1 << 20 };

static bool open_pipe(struct kf_pipe *pipe)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return false;
    *pipe = (struct kf_pipe){ends[0], ends[1]};
    if (fcntl(pipe->into, F_SETPIPE_SZ, PIPE_SIZE) >= 0)
        return true;
    close_pipe(*pipe);
    return false;
}

static size_t move(int from, int into, size_t most, bool more_follows)
{
    ssize_t count = splice(from, NULL, into, NULL, most,
                           SPLICE_F_NONBLOCK | (more_follows ? SPLICE_F_MORE : 0U));
    return count > 0 ? (size_t)count : 0;
}

#else

static bool open_pipe(struct kf_pipe *pipe)
{
    (void)pipe;
    return false;
}

static size_t move(int from, int into, size_t most, bool more_follows)
{
    (void)from;
    (void)into;
    (void)most;
    (void)more_follows;
    return 0;
}

#endif

bool kf_hole_open(struct kf_pipes *pipes, struct kf_hole *hole, size_t at)
{
    *hole = (struct kf_hole){at};
    if (pipes->idle_count)
        hole->pipe = pipes->idle[--pipes->idle_count];
    else if (pipes->lent == KF_MOST_PIPES || !open_pipe(&hole->pipe))
        return false;
    pipes->lent++;
    return true;
}

size_t kf_hole_take(struct kf_hole *hole, int socket, size_t most)
{
    size_t count = move(socket, hole->pipe.into, most, false);
    hole->size += count;
    return count;
}

size_t kf_hole_send(struct kf_hole *hole, int socket, bool more_follows)
{
    size_t count = move(hole->pipe.from, socket, hole->size, more_follows);
    hole->at += count;
    hole->size -= count;
    return count;
}

void kf_hole_fill(struct kf_pipes *pipes, struct kf_hole *hole, uint8_t *frame)
{
    /* Whatever else the buffer holds there must never be sent in its place. */
    if (hole->size && read(hole->pipe.from, frame + hole->at, hole->size) != (ssize_t)hole->size)
        abort();
    pipes->idle[pipes->idle_count++] = hole->pipe;
    pipes->lent--;
}

void kf_pipes_free(struct kf_pipes *pipes)
{
    while (pipes->idle_count)
        close_pipe(pipes->idle[--pipes->idle_count]);
}
