#include "relay/credentials.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/pkcs12.h>
#include <openssl/provider.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "relay/identities.h"
#include "relay/pem.h"

enum { LARGEST_FILE = 16 << 20 };

/* What a file held. */
struct bundle {
    STACK_OF(X509) * certificates;
    EVP_PKEY *key;
    kf_keys keys; /* all those of a store */
};

static void free_bundle(struct bundle *bundle)
{
    kf_keys_free(&bundle->keys);
    sk_X509_pop_free(bundle->certificates, X509_free);
    EVP_PKEY_free(bundle->key);
}

static void wipe(struct kf_buffer *secret)
{
    if (secret->data)
        OPENSSL_cleanse(secret->data, secret->capacity);
    kf_buffer_free(secret);
}

static bool read_file(const char *path, struct kf_buffer *content, struct kf_error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return KF_FAIL(error, "cannot read %s: %s", path, strerror(errno));
    for (size_t count = BUFSIZ; count == BUFSIZ && content->size < LARGEST_FILE;) {
        count = fread(kf_buffer_extend(content, BUFSIZ), 1, BUFSIZ, file);
        content->size -= BUFSIZ - count;
    }
    bool read = !ferror(file) || KF_FAIL(error, "cannot read %s: %s", path, strerror(errno));
    fclose(file);
    const char *text = kf_buffer_text(content);
    if (read && (strncmp(text, "\xff\xfe", 2) == 0 || strncmp(text, "\xfe\xff", 2) == 0))
        return KF_FAIL(error, "%s is UTF-16; save it as UTF-8", path);
    return read;
}

/* Empty if none is given. A file's first line is the password. */
static bool read_password(const struct kf_password_source *source, struct kf_buffer *password,
                          struct kf_error *error)
{
    const char *from_environment = getenv(source->variable);
    if (!source->file && !from_environment && source->fallback)
        return read_password(source->fallback, password, error);
    struct kf_buffer content = {0};
    bool read = !source->file || read_file(source->file, &content, error);
    if (read && source->file) {
        const char *text = kf_buffer_text(&content);
        text += kf_text_byte_order_mark(text, content.size);
        kf_buffer_add(password, text, strcspn(text, "\r\n"));
    } else if (from_environment) {
        kf_buffer_puts(password, from_environment);
    }
    wipe(&content);
    return read;
}

static bool refuse_password(const char *path, const char *password,
                            const struct kf_password_source *source, struct kf_error *error)
{
    size_t length = strlen(password);
    bool is_quoted = length > 1 && strchr("\"'", *password) && password[length - 1] == *password;
    return KF_FAIL(error, "%s %s%s; give the right one with %s or %s", path,
                   length ? "does not open with this password" : "needs a password",
                   is_quoted                 ? ", whose quotes count as part of it"
                   : !length && source->file ? ", and the password file's first line is empty"
                                             : "",
                   source->option, source->variable);
}

/* Stores from Java 8 and OpenSSL 1 use ciphers that OpenSSL 3 has set aside. */
static int parse_store(PKCS12 *store, const char *password, struct bundle *bundle, X509 **leaf)
{
    if (PKCS12_parse(store, password, &bundle->key, leaf, &bundle->certificates))
        return 1;
    OSSL_PROVIDER *legacy = OSSL_PROVIDER_try_load(NULL, "legacy", 1);
    int parsed = legacy && PKCS12_parse(store, password, &bundle->key, leaf, &bundle->certificates);
    if (legacy)
        OSSL_PROVIDER_unload(legacy);
    return parsed;
}

/* A store that has no password, or only certificates in the clear, opens with none. */
static bool read_store(PKCS12 *store, const char *password, struct bundle *bundle)
{
    X509 *leaf = NULL;
    if (!PKCS12_mac_present(store))
        PKCS12_set_mac(store, password, -1, NULL, 0, 0, NULL);
    bool parsed =
        parse_store(store, password, bundle, &leaf) || parse_store(store, "", bundle, &leaf);
    if (leaf)
        sk_X509_unshift(bundle->certificates, leaf);
    return parsed;
}

/* What reading a file with one password came to. */
enum opening { OPENED, WRONG_PASSWORD, REFUSED };

static enum opening read_block(const char *block, char *password, bool wants_key,
                               struct bundle *bundle, struct kf_error *error)
{
    BIO *input = kf_must(BIO_new_mem_buf(block, -1));
    enum opening opening = OPENED;
    if (strstr(block, "CERTIFICATE-----")) {
        X509 *certificate = PEM_read_bio_X509_AUX(input, NULL, NULL, password);
        if (!certificate || !sk_X509_push(bundle->certificates, certificate)) {
            kf_error_set(error, "certificate %d is damaged", sk_X509_num(bundle->certificates) + 1);
            opening = REFUSED;
        }
    } else if (strstr(block, "BEGIN PKCS7-----")) {
        kf_error_set(error, "it is PKCS#7; convert it with: openssl pkcs7 -print_certs");
        opening = REFUSED;
    } else if (wants_key && !bundle->key && strstr(block, "PRIVATE KEY-----")) {
        bundle->key = PEM_read_bio_PrivateKey(input, NULL, NULL, password);
        kf_error_set(error, strstr(block, "OPENSSH") ? "the key is an SSH key, which TLS cannot use"
                                                     : "the private key is damaged");
        opening = bundle->key ? OPENED : strstr(block, "ENCRYPTED") ? WRONG_PASSWORD : REFUSED;
    }
    BIO_free(input);
    return opening;
}

static enum opening read_pem(const char *text, char *password, bool wants_key,
                             struct bundle *bundle, struct kf_error *error)
{
    struct kf_buffer block = {0};
    enum opening opening = OPENED;
    do {
        if (!kf_pem_next(&text, &block, error))
            opening = REFUSED;
        else if (block.size)
            opening = read_block(kf_buffer_text(&block), password, wants_key, bundle, error);
    } while (opening == OPENED && block.size);
    wipe(&block);
    return opening;
}

static enum opening read_der(const struct kf_buffer *content, bool wants_key, struct bundle *bundle,
                             struct kf_error *error)
{
    const unsigned char *at = content->data;
    const unsigned char *end = at + content->size;
    for (X509 *certificate; at < end && (certificate = d2i_X509(NULL, &at, end - at));)
        sk_X509_push(bundle->certificates, certificate);
    if (at == content->data && wants_key)
        bundle->key = d2i_AutoPrivateKey(NULL, &at, end - at);
    kf_error_set(error, at == content->data ? "it is neither PEM, DER nor PKCS#12"
                                            : "its last certificate is damaged");
    return at == end ? OPENED : REFUSED;
}

static enum opening parse_bundle(const struct kf_buffer *content, char *password, bool wants_key,
                                 struct bundle *bundle, struct kf_error *error)
{
    const char *text = (const char *)content->data;
    const unsigned char *der = content->data;
    free_bundle(bundle);
    *bundle = (struct bundle){kf_must(sk_X509_new_null()), NULL};
    PKCS12 *store = d2i_PKCS12(NULL, &der, (long)content->size);
    if (!store)
        return strstr(text, "-----BEGIN") ? read_pem(text, password, wants_key, bundle, error)
                                          : read_der(content, wants_key, bundle, error);
    bool opened = read_store(store, password, bundle);
    if (opened && wants_key)
        kf_store_keys(store, password, &bundle->keys);
    PKCS12_free(store);
    return opened ? OPENED : WRONG_PASSWORD;
}

static bool open_bundle(const char *path, const struct kf_buffer *content, char *password,
                        const struct kf_password_source *source, bool wants_key,
                        struct bundle *bundle, struct kf_error *error)
{
    if (!content->size)
        return KF_FAIL(error, "%s is empty", path);
    if (strncmp((const char *)content->data, "\xfe\xed\xfe\xed", 4) == 0)
        return KF_FAIL(error,
                       "%s is a JKS store; convert it with: keytool -importkeystore -srckeystore "
                       "%s -deststoretype PKCS12 -destkeystore NEW.p12",
                       path, path);
    enum opening opening = parse_bundle(content, password, wants_key, bundle, error);
    /* Spaces around a password are seldom meant, and never seen. */
    if (opening == WRONG_PASSWORD)
        opening =
            parse_bundle(content, password = kf_text_trim(password), wants_key, bundle, error);
    if (opening == WRONG_PASSWORD)
        return refuse_password(path, password, source, error);
    return opening == OPENED || KF_FAIL(error, "cannot use %s: %s", path, error->message);
}

/* Free the bundle even if this fails. */
static bool read_bundle(const char *path, const struct kf_password_source *source, bool wants_key,
                        struct bundle *bundle, struct kf_error *error)
{
    struct kf_buffer content = {0};
    struct kf_buffer password = {0};
    *bundle = (struct bundle){0};
    bool read =
        read_file(path, &content, error) && read_password(source, &password, error) &&
        open_bundle(path, &content, kf_buffer_text(&password), source, wants_key, bundle, error);
    wipe(&content);
    wipe(&password);
    ERR_clear_error();
    return read;
}

static bool holds_certificate(const struct bundle *bundle, const char *path, struct kf_error *error)
{
    return sk_X509_num(bundle->certificates) > 0 || KF_FAIL(error, "%s holds no certificate", path);
}

static bool use_chain(SSL_CTX *context, const char *path, const struct bundle *chain, EVP_PKEY *key,
                      struct kf_error *error)
{
    X509 *leaf = sk_X509_value(chain->certificates, 0);
    if (X509_cmp_current_time(X509_get0_notAfter(leaf)) < 0)
        return KF_FAIL(error, "the certificate in %s has expired; get a new one", path);
    if (X509_cmp_current_time(X509_get0_notBefore(leaf)) > 0)
        return KF_FAIL(error, "the certificate in %s is not valid yet; is this host's clock right?",
                       path);
    if (!X509_check_private_key(leaf, key))
        return KF_FAIL(error, "the key does not belong to the first certificate in %s", path);
    bool used = SSL_CTX_use_certificate(context, leaf) && SSL_CTX_use_PrivateKey(context, key);
    for (int i = 1; used && i < sk_X509_num(chain->certificates); i++)
        used = SSL_CTX_add1_chain_cert(context, sk_X509_value(chain->certificates, i));
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    return used ||
           KF_FAIL(error, "cannot use %s: %s", path, reason ? reason : "OpenSSL refuses it");
}

bool kf_use_identity(SSL_CTX *context, const char *certificate_path, const char *key_path,
                     const struct kf_password_source *password, struct kf_error *error)
{
    struct bundle chain;
    struct bundle separate = {0};
    bool used = read_bundle(certificate_path, password, !key_path, &chain, error) &&
                holds_certificate(&chain, certificate_path, error) &&
                (!key_path || read_bundle(key_path, password, true, &separate, error));
    EVP_PKEY *key = key_path ? separate.key : chain.key;
    if (used && !key)
        used = KF_FAIL(error, "%s holds no private key%s", key_path ? key_path : certificate_path,
                       key_path ? "" : "; name the key's file too");
    used = used && use_chain(context, certificate_path, &chain, key, error);
    if (used && chain.keys.count > 1)
        kf_use_identities(context, &chain.keys, chain.certificates);
    free_bundle(&chain);
    free_bundle(&separate);
    return used;
}

bool kf_use_trust(SSL_CTX *context, const char *path, const struct kf_password_source *password,
                  struct kf_error *error)
{
    struct bundle bundle;
    bool used = read_bundle(path, password, false, &bundle, error) &&
                holds_certificate(&bundle, path, error);
    for (int i = 0; used && i < sk_X509_num(bundle.certificates); i++)
        X509_STORE_add_cert(SSL_CTX_get_cert_store(context), sk_X509_value(bundle.certificates, i));
    /* As in Java, whatever is in the store is trusted, be it a root or not. */
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
    free_bundle(&bundle);
    return used;
}
