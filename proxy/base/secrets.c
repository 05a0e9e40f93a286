#include "base/secrets.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* Hiding a shorter one would blot out ordinary words and numbers. */
enum { SHORTEST = 4, MOST_SECRETS = 256 };

static KF_VEC(char *) secrets;

bool kf_name_is_secret(const char *name)
{
    static const char *const words[] = {"passw",   "passphrase", "pwd",        "secret",
                                        "token",   "credential", "jaas",       "apikey",
                                        "api_key", "api-key",    "access_key", "private_key"};
    for (size_t i = 0; i < KF_COUNT(words); i++)
        if (strcasestr(name, words[i]))
            return !strcasestr(name, "file");
    return false;
}

void kf_secrets_add(const char *secret)
{
    if (strlen(secret) < SHORTEST)
        return;
    if (secrets.count == MOST_SECRETS)
        free(secrets.items[--secrets.count]);
    KF_PUSH(&secrets, kf_strdup(secret));
}

void kf_secrets_learn(const char *text)
{
    char *copy = kf_strdup(text);
    for (char *rest = copy, *line; (line = strsep(&rest, "\r\n"));) {
        char *at = strrchr(line, '@');
        char *user = strstr(line, "://") ? strstr(line, "://") + strlen("://") : line;
        if (at && at > user && (user != line || *line == ':')) {
            char *colon = memchr(user, ':', (size_t)(at - user));
            *at = '\0';
            kf_secrets_add(colon ? colon + 1 : user);
            *at = '@';
        }
        /* As in --arg=password=x, a name may follow another. */
        for (char *name = line, *equals; (equals = strchr(name, '=')); name = equals + 1) {
            *equals = '\0';
            if (kf_name_is_secret(name))
                kf_secrets_add(equals + 1);
        }
    }
    free(copy);
}

void kf_secrets_hide(char *text)
{
    for (size_t i = 0; text && i < secrets.count; i++)
        for (char *at = text; (at = strstr(at, secrets.items[i])); at++)
            memset(at, '*', strlen(secrets.items[i]));
}
