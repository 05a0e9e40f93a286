#include "relay/credentials.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/pkcs12.h>
#include <openssl/provider.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum { LARGEST_FILE = 16 << 20 };

/* What a file held. */
struct bundle {
    STACK_OF(X509) * certificates;
    EVP_PKEY *key;
};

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
    kf_buffer_text(content);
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
    return KF_FAIL(error, "%s %s; give the right one with %s or %s", path,
                   *password ? "does not open with this password" : "needs a password",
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

/* Each reader returns false only for a wrong password. */

static bool read_store(PKCS12 *store, const char *password, struct bundle *bundle)
{
    X509 *leaf = NULL;
    bool parsed = parse_store(store, password, bundle, &leaf);
    if (leaf)
        sk_X509_unshift(bundle->certificates, leaf);
    return parsed;
}

static bool read_pem(const char *text, char *password, bool wants_key, struct bundle *bundle)
{
    const char *start = strstr(text, "-----BEGIN");
    BIO *input = kf_must(BIO_new_mem_buf(start, -1));
    for (X509 *certificate; (certificate = PEM_read_bio_X509_AUX(input, NULL, NULL, password));)
        sk_X509_push(bundle->certificates, certificate);
    BIO_free(input);
    if (!wants_key || !strstr(start, "PRIVATE KEY-----"))
        return true;
    input = kf_must(BIO_new_mem_buf(start, -1));
    bundle->key = PEM_read_bio_PrivateKey(input, NULL, NULL, password);
    BIO_free(input);
    return bundle->key || !strstr(start, "ENCRYPTED");
}

static bool parse_bundle(const char *path, const struct kf_buffer *content, char *password,
                         const struct kf_password_source *source, bool wants_key,
                         struct bundle *bundle, struct kf_error *error)
{
    const char *text = (const char *)content->data;
    const unsigned char *der = content->data;
    if (strncmp(text, "\xfe\xed\xfe\xed", 4) == 0)
        return KF_FAIL(error,
                       "%s is a JKS store; convert it with: keytool -importkeystore -srckeystore "
                       "%s -deststoretype PKCS12 -destkeystore NEW.p12",
                       path, path);
    PKCS12 *store = d2i_PKCS12(NULL, &der, (long)content->size);
    if (!store && !strstr(text, "-----BEGIN"))
        return KF_FAIL(error, "%s is neither PEM nor PKCS#12", path);
    bool opened =
        store ? read_store(store, password, bundle) : read_pem(text, password, wants_key, bundle);
    PKCS12_free(store);
    return opened || refuse_password(path, password, source, error);
}

/* Free the bundle even if this fails. */
static bool read_bundle(const char *path, const struct kf_password_source *source, bool wants_key,
                        struct bundle *bundle, struct kf_error *error)
{
    struct kf_buffer content = {0};
    struct kf_buffer password = {0};
    *bundle = (struct bundle){kf_must(sk_X509_new_null()), NULL};
    bool read =
        read_file(path, &content, error) && read_password(source, &password, error) &&
        parse_bundle(path, &content, kf_buffer_text(&password), source, wants_key, bundle, error);
    wipe(&content);
    wipe(&password);
    ERR_clear_error();
    return read;
}

static void free_bundle(const struct bundle *bundle)
{
    sk_X509_pop_free(bundle->certificates, X509_free);
    EVP_PKEY_free(bundle->key);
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
