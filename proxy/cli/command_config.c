#include "cli/command_config.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/json.h"
#include "base/properties.h"
#include "base/secrets.h"
#include "base/text.h"

enum { LARGEST_FILE = 1 << 20 };

static const char *property(const json_t *properties, const char *key)
{
    return kf_nonempty(kf_json_text(properties, key));
}

/* As in: PlainLoginModule required username="u" password='p'; */
static json_t *jaas_option(const char *jaas, const char *name)
{
    struct kf_buffer word = {0};
    bool is_wanted = false;
    json_t *value = NULL;
    for (const char *at = jaas; at && !value && *(at += strspn(at, " \t\r\n=;"));) {
        char quote = (char)(*at == '"' || *at == '\'' ? *at++ : 0);
        for (word.size = 0; *at && (quote ? *at != quote : !strchr(" \t\r\n=;", *at)); at++)
            kf_buffer_add(&word, at += quote && *at == '\\' && at[1], 1);
        at += quote && *at;
        value = is_wanted ? json_string(kf_buffer_text(&word)) : NULL;
        is_wanted = at[strspn(at, " \t")] == '=' && strcmp(kf_buffer_text(&word), name) == 0;
    }
    kf_buffer_free(&word);
    return value;
}

static bool read_login(struct kf_options *options, const json_t *properties, struct kf_error *error)
{
    static const char *const names[] = {"username", "password"};
    const char *mechanism = property(properties, "sasl.mechanism");
    if (!mechanism || (strcmp(mechanism, "PLAIN") != 0 &&
                       strncmp(mechanism, "SCRAM-SHA-", strlen("SCRAM-SHA-")) != 0))
        return !options->workload ||
               KF_FAIL(error,
                       "kafault's own client logs in with PLAIN or SCRAM, and sasl.mechanism is %s",
                       mechanism ? mechanism : "not set");
    options->login = json_pack("{s:s}", "mechanism", mechanism);
    for (size_t i = 0; i < KF_COUNT(names); i++)
        if (json_object_set_new(options->login, names[i],
                                jaas_option(property(properties, "sasl.jaas.config"), names[i])) !=
            0)
            return KF_FAIL(error, "sasl.jaas.config has no %s", names[i]);
    kf_secrets_add(kf_json_text(options->login, "password"));
    return true;
}

static void use_store(struct kf_options *options, const char **slot, const char *path,
                      const char *variable, const char *password)
{
    if (*slot || !path)
        return;
    KF_PUSH(&options->owned_values, kf_strdup(path));
    *slot = options->owned_values.items[options->owned_values.count - 1];
    if (password) {
        kf_secrets_add(password);
        setenv(variable, password, false);
    }
}

static bool read_tls(struct kf_options *options, const json_t *properties, struct kf_error *error)
{
    struct kf_tls_files *files = &options->net.tls.upstream;
    const char *password = property(properties, "ssl.keystore.password");
    if (property(properties, "ssl.truststore.certificates") ||
        property(properties, "ssl.keystore.key"))
        return KF_FAIL(error, "kafault reads certificates and keys only from files; name those in "
                              "ssl.truststore.location and ssl.keystore.location");
    options->net.tls.upstream_tls = true;
    use_store(options, &files->authorities, property(properties, "ssl.truststore.location"),
              "KAFAULT_UPSTREAM_CA_PASSWORD", property(properties, "ssl.truststore.password"));
    use_store(options, &files->certificate, property(properties, "ssl.keystore.location"),
              "KAFAULT_UPSTREAM_PASSWORD",
              password ? password : property(properties, "ssl.key.password"));
    return true;
}

static bool apply(struct kf_options *options, const json_t *properties, struct kf_error *error)
{
    const char *protocol = property(properties, "security.protocol");
    const char *servers = property(properties, "bootstrap.servers");
    protocol = protocol ? protocol : "PLAINTEXT";
    bool logs_in = strncasecmp(protocol, "SASL_", strlen("SASL_")) == 0;
    const char *transport = logs_in ? protocol + strlen("SASL_") : protocol;
    if (strcasecmp(transport, "SSL") != 0 && strcasecmp(transport, "PLAINTEXT") != 0)
        return KF_FAIL(
            error,
            "security.protocol is \"%s\", and not PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL",
            protocol);
    return (!servers || options->net.bootstrap.count || options->local_brokers ||
            kf_options_add_bootstrap(options, servers, error)) &&
           (!logs_in || read_login(options, properties, error)) &&
           (strcasecmp(transport, "SSL") != 0 || read_tls(options, properties, error));
}

bool kf_apply_command_config(struct kf_options *options, struct kf_error *error)
{
    const char *path = options->command_config;
    uint8_t *bytes = kf_alloc(LARGEST_FILE);
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(bytes, 1, LARGEST_FILE, file) : 0;
    bool is_read =
        (file && !ferror(file)) || KF_FAIL(error, "cannot read %s: %s", path, strerror(errno));
    json_t *properties = kf_properties_parse((struct kf_bytes){bytes, size});
    bool is_applied = is_read && (apply(options, properties, error) ||
                                  KF_FAIL(error, "%s: %s", path, error->message));
    if (file)
        fclose(file);
    json_decref(properties);
    free(bytes);
    return is_applied;
}
