#include "rdkafka/link.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/buffer.h"

enum { FLUSH_SIZE = 64 * 1024 };

static int link_fd;
static struct kf_buffer unsent;

int kf_link_open(void)
{
    link_fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    return link_fd;
}

struct kf_workload_message kf_link_receive(char **text, int *fd)
{
    struct kf_workload_message message = {0};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof *fd)];
    struct iovec part = {&message, sizeof message};
    struct msghdr header = {.msg_iov = &part,
                            .msg_iovlen = 1,
                            .msg_control = control,
                            .msg_controllen = sizeof control};
    if (recvmsg(link_fd, &header, MSG_WAITALL) != sizeof message)
        _exit(2);
    *fd = -1;
    if (header.msg_controllen)
        memcpy(fd, CMSG_DATA((struct cmsghdr *)control), sizeof *fd);
    *text = kf_alloc((size_t)message.text_size + 1);
    if (message.text_size &&
        recv(link_fd, *text, (size_t)message.text_size, MSG_WAITALL) != message.text_size)
        _exit(2);
    return message;
}

void kf_link_flush(void)
{
    for (size_t sent = 0; sent < unsent.size;) {
        ssize_t count = write(link_fd, unsent.data + sent, unsent.size - sent);
        if (count < 0 && errno != EINTR)
            _exit(2);
        sent += (size_t)KF_MAX(count, 0);
    }
    unsent.size = 0;
}

void kf_link_send(struct kf_workload_message message)
{
    kf_buffer_add(&unsent, &message, sizeof message);
    if (unsent.size >= FLUSH_SIZE)
        kf_link_flush();
}

void kf_link_say(enum kf_workload_verb verb, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = kf_vformat(format, arguments);
    va_end(arguments);
    kf_link_send((struct kf_workload_message){(int32_t)verb, (int32_t)strlen(text)});
    kf_buffer_puts(&unsent, text);
    kf_link_flush();
    free(text);
}
