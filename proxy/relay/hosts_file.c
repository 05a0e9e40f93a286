#include "relay/hosts_file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "process/paths.h"
#include "relay/address.h"

#define SPACES " \t\r\n"

bool kf_hosts_can_list(const char *host)
{
    for (const char *at = host; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("-_.", *at))
            return false;
    return *host && !kf_host_is_ip_address(host);
}

static bool has_name(const struct kf_hosts_file *hosts, const char *name)
{
    for (size_t i = 0; i < hosts->names.count; i++)
        if (strcasecmp(hosts->names.items[i], name) == 0)
            return true;
    return false;
}

/* Resolvers give every address that a name has in the file, so the system's own must go. */
static void copy_line(const struct kf_hosts_file *hosts, char *line, struct kf_buffer *out)
{
    char *rest = NULL;
    line[strcspn(line, "#")] = '\0';
    const char *address = strtok_r(line, SPACES, &rest);
    size_t kept = 0;
    for (const char *name; address && (name = strtok_r(NULL, SPACES, &rest));)
        if (!has_name(hosts, name))
            kf_buffer_printf(out, "%s %s", kept++ ? "" : address, name);
    kf_buffer_puts(out, kept ? "\n" : "");
}

static bool write_file(const struct kf_hosts_file *hosts, struct kf_error *error)
{
    struct kf_buffer text = {0};
    FILE *system = fopen("/etc/hosts", "re");
    char *line = NULL;
    for (size_t size = 0; system && getline(&line, &size, system) > 0;)
        copy_line(hosts, line, &text);
    free(line);
    if (system)
        fclose(system);
    for (size_t i = 0; i < hosts->names.count; i++)
        kf_buffer_printf(&text, "%s %s\n", hosts->address, hosts->names.items[i]);
    int fd = open(hosts->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    bool is_written =
        (fd >= 0 && write(fd, kf_buffer_text(&text), text.size) == (ssize_t)text.size &&
         ftruncate(fd, (off_t)text.size) == 0) ||
        KF_FAIL(error, "cannot write %s: %s", hosts->path, strerror(errno));
    if (fd >= 0)
        close(fd);
    kf_buffer_free(&text);
    return is_written;
}

bool kf_hosts_file_open(struct kf_hosts_file *hosts, const char *address, struct kf_error *error)
{
    const char *parent = kf_nonempty(getenv("TMPDIR"));
    char *directory = kf_format("%s/kafault-XXXXXX", parent ? parent : "/tmp");
    /* The application may be another user's. */
    bool is_made =
        (mkdtemp(directory) && chmod(directory, 0755) == 0) ||
        KF_FAIL(error, "cannot make %s for the hosts file: %s; set TMPDIR to another directory",
                directory, strerror(errno));
    if (is_made)
        *hosts = (struct kf_hosts_file){kf_format("%s/hosts", directory), kf_strdup(address)};
    free(directory);
    return is_made && write_file(hosts, error);
}

bool kf_hosts_file_add(struct kf_hosts_file *hosts, const char *name, struct kf_error *error)
{
    if (has_name(hosts, name))
        return true;
    KF_PUSH(&hosts->names, kf_strdup(name));
    bool is_written = write_file(hosts, error);
    if (hosts->on_change)
        hosts->on_change(hosts);
    return is_written;
}

void kf_hosts_file_free(struct kf_hosts_file *hosts)
{
    if (hosts->path) {
        unlink(hosts->path);
        *strrchr(hosts->path, '/') = '\0';
        rmdir(hosts->path);
    }
    free(hosts->path);
    free(hosts->address);
    kf_names_free(&hosts->names);
}
