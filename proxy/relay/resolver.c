#include "relay/resolver.h"

#include <event2/buffer.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "process/pipe.h"
#include "recording/thread.h"

struct waiter {
    kf_resolved *resolved;
    void *context;
};

struct lookup {
    struct kf_resolver *resolver;
    char *host;
    struct event *readable;
    struct evbuffer *answer;
    KF_VEC(struct waiter) waiters;
};

/* The thread shares nothing with the loop but a pipe, so it may outlive the resolver. */
struct question {
    int fd;
    char host[];
};

static void find_addresses(const char *host, int flags, struct kf_buffer *out)
{
    struct addrinfo *list;
    if (getaddrinfo(host, NULL, &(struct addrinfo){.ai_flags = flags, .ai_socktype = SOCK_STREAM},
                    &list))
        return;
    for (const struct addrinfo *each = list; each; each = each->ai_next) {
        struct sockaddr_storage address = {0};
        memcpy(&address, each->ai_addr, each->ai_addrlen);
        kf_buffer_add(out, &address, sizeof address);
    }
    freeaddrinfo(list);
}

static void *ask(void *context)
{
    struct question *question = context;
    struct kf_buffer found = {0};
    find_addresses(question->host, 0, &found);
    ssize_t ignored = found.size ? write(question->fd, found.data, found.size) : 0;
    (void)ignored;
    kf_buffer_free(&found);
    close(question->fd);
    free(question);
    return NULL;
}

static void free_lookup(void *memory)
{
    struct lookup *lookup = memory;
    int fd = event_get_fd(lookup->readable);
    event_free(lookup->readable);
    close(fd);
    evbuffer_free(lookup->answer);
    free(lookup->waiters.items);
    free(lookup->host);
    free(lookup);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct lookup *lookup = context;
    if (evbuffer_read(lookup->answer, fd, -1) > 0)
        return;
    size_t size = evbuffer_get_length(lookup->answer);
    struct sockaddr_storage *addresses = kf_alloc(size);
    evbuffer_remove(lookup->answer, addresses, size);
    kf_map_remove(&lookup->resolver->lookups, kf_text_key(lookup->host));
    for (size_t i = 0; i < lookup->waiters.count; i++)
        lookup->waiters.items[i].resolved(lookup->waiters.items[i].context, addresses,
                                          size / sizeof *addresses);
    free(addresses);
    free_lookup(lookup);
}

static struct lookup *begin_lookup(struct kf_resolver *resolver, const char *host)
{
    int ends[2];
    struct kf_error unused;
    pthread_t thread;
    if (!kf_pipe(ends, &unused))
        return NULL;
    struct question *question = kf_alloc(sizeof *question + strlen(host) + 1);
    question->fd = ends[1];
    memcpy(question->host, host, strlen(host) + 1);
    if (!kf_thread_start(&thread, ask, question)) {
        close(ends[0]);
        close(ends[1]);
        free(question);
        return NULL;
    }
    pthread_detach(thread);
    struct lookup *lookup = kf_alloc(sizeof *lookup);
    *lookup = (struct lookup){
        resolver, kf_strdup(host),
        kf_must(event_new(resolver->base, ends[0], EV_READ | EV_PERSIST, on_readable, lookup)),
        kf_must(evbuffer_new())};
    event_add(lookup->readable, NULL);
    kf_map_put(&resolver->lookups, kf_text_key(host), lookup);
    return lookup;
}

void kf_resolve(struct kf_resolver *resolver, const char *host, kf_resolved *resolved,
                void *context)
{
    struct kf_buffer found = {0};
    find_addresses(host, AI_NUMERICHOST, &found);
    struct lookup *lookup = kf_map_get(&resolver->lookups, kf_text_key(host));
    if (!found.size && !lookup)
        lookup = begin_lookup(resolver, host);
    if (lookup)
        KF_PUSH(&lookup->waiters, (struct waiter){resolved, context});
    else
        resolved(context, (const void *)found.data, found.size / sizeof(struct sockaddr_storage));
    kf_buffer_free(&found);
}

void kf_resolve_cancel(struct kf_resolver *resolver, const char *host, const void *context)
{
    struct lookup *lookup = kf_map_get(&resolver->lookups, kf_text_key(host));
    for (size_t i = lookup ? lookup->waiters.count : 0; i-- > 0;)
        if (lookup->waiters.items[i].context == context)
            KF_SWAP_REMOVE(&lookup->waiters, i);
}

void kf_resolver_free(struct kf_resolver *resolver)
{
    kf_map_free(&resolver->lookups, free_lookup);
}
