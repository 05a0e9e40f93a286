/*
 * Sends requests and times their answers. Python would take more of two cores than the proxy does.
 *
 *   load PORT plain|tls FRAMES CONNECTIONS IN_FLIGHT REQUESTS PACE_US
 *
 * Connections take the frames of the file in turn, and each repeats its own. After one request on
 * each it prints "ready" and waits for a line, so that opening them is not measured.
 */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { LARGEST_FILE = 64 << 20, READ_SIZE = 2 << 20, MOST_IN_FLIGHT = 1024 };

struct peer {
    int fd;
    SSL *tls;
    const uint8_t *frame;
    bool waits;
    double asked_us;
};

static struct peer *peers;
static double *waits_us;
static uint8_t frames[LARGEST_FILE], answer[READ_SIZE];

static void need(bool condition, const char *what)
{
    if (condition)
        return;
    perror(what);
    exit(1);
}

static double now_us(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

static size_t size_of(const uint8_t *frame)
{
    uint32_t size;
    memcpy(&size, frame, sizeof size);
    return ntohl(size) + sizeof size;
}

static void open_peer(struct peer *peer, long port, SSL_CTX *context)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    peer->fd = socket(AF_INET, SOCK_STREAM, 0);
    need(connect(peer->fd, (struct sockaddr *)&address, sizeof address) == 0, "connect");
    setsockopt(peer->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    peer->tls = context ? SSL_new(context) : NULL;
    need(!context || (SSL_set_fd(peer->tls, peer->fd) && SSL_connect(peer->tls) == 1), "TLS");
}

static size_t ask(struct peer *peer)
{
    size_t size = size_of(peer->frame);
    peer->waits = true;
    peer->asked_us = now_us();
    ssize_t sent = peer->tls ? SSL_write(peer->tls, peer->frame, (int)size)
                             : write(peer->fd, peer->frame, size);
    need(sent == (ssize_t)size, "write");
    return size;
}

static size_t handler(struct peer *peer)
{
    size_t have = 0;
    while (have < sizeof(uint32_t) || have < size_of(answer)) {
        ssize_t count = peer->tls ? SSL_read(peer->tls, answer + have, (int)(READ_SIZE - have))
                                  : read(peer->fd, answer + have, READ_SIZE - have);
        need(count > 0, "read");
        have += (size_t)count;
    }
    peer->waits = false;
    return have;
}

static int compare(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static void run(long connections, long in_flight, long requests, long pace_us)
{
    struct pollfd watched[MOST_IN_FLIGHT] = {{0}};
    struct peer *askers[MOST_IN_FLIGHT] = {0};
    double began_us = now_us();
    size_t bytes = 0;
    for (long asked = 0, heard = 0, turn = 0; heard < requests;) {
        for (long i = 0; i < in_flight; i++) {
            if (askers[i] && watched[i].revents) {
                bytes += handler(askers[i]);
                waits_us[heard++] = now_us() - askers[i]->asked_us;
                askers[i] = NULL;
                watched[i].fd = -1;
            }
            if (askers[i] || asked == requests)
                continue;
            double early_us = began_us + (double)(asked++ * pace_us) - now_us();
            if (early_us > 0)
                usleep((useconds_t)early_us);
            while (peers[turn].waits)
                turn = (turn + 1) % connections;
            askers[i] = &peers[turn];
            turn = (turn + 1) % connections;
            bytes += ask(askers[i]);
            watched[i] = (struct pollfd){askers[i]->fd, POLLIN, 0};
        }
        if (heard < requests)
            poll(watched, (nfds_t)in_flight, -1);
    }
    double seconds = (now_us() - began_us) / 1e6;
    qsort(waits_us, (size_t)requests, sizeof *waits_us, compare);
    printf("%f %zu %f %f\n", seconds, bytes, waits_us[requests / 2], waits_us[requests * 99 / 100]);
}

static void pause_for_line(void)
{
    fflush(stdout);
    getchar();
}

int main(int argc, char **argv)
{
    need(argc == 8, "arguments");
    long connections = strtol(argv[4], NULL, 10);
    long requests = strtol(argv[6], NULL, 10);
    SSL_CTX *context = strcmp(argv[2], "tls") == 0 ? SSL_CTX_new(TLS_client_method()) : NULL;
    FILE *file = fopen(argv[3], "rb");
    need(file, argv[3]);
    size_t size = fread(frames, 1, sizeof frames, file);
    fclose(file);
    peers = calloc((size_t)connections, sizeof *peers);
    waits_us = calloc((size_t)requests, sizeof *waits_us);
    need(size && peers && waits_us, "memory");
    for (size_t i = 0, at = 0; i < (size_t)connections;
         i++, at = (at + size_of(frames + at)) % size) {
        peers[i].frame = frames + at;
        open_peer(&peers[i], strtol(argv[1], NULL, 10), context);
        ask(&peers[i]);
        handler(&peers[i]);
    }
    puts("ready");
    pause_for_line();
    run(connections, strtol(argv[5], NULL, 10), requests, strtol(argv[7], NULL, 10));
    pause_for_line();
    return 0;
}
