#include "relay/authority.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "relay/address.h"

enum { DAY_SECONDS = 24 * 60 * 60, AUTHORITY_DAYS = 3650, PROXY_DAYS = 365 };

/* Java trusts only the entries of a store that have this attribute. */
#define JAVA_TRUSTED_USAGE "2.16.840.1.113894.746875.1.1"

static bool extend(X509 *certificate, X509 *issuer, int kind, const char *value)
{
    X509V3_CTX context;
    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, kind, value);
    bool is_added = extension && X509_add_ext(certificate, extension, -1);
    X509_EXTENSION_free(extension);
    return is_added;
}

/* Without an issuer it is its own. It is valid from yesterday, for clients whose clocks are behind.
 */
static X509 *begin_certificate(const char *role, EVP_PKEY *key, X509 *issuer, int days)
{
    X509 *certificate = kf_must(X509_new());
    uint32_t serial = 0;
    RAND_bytes((unsigned char *)&serial, sizeof serial);
    char *name = kf_format("kafault %s %08x", role, serial);
    X509_set_version(certificate, X509_VERSION_3);
    ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), (uint64_t)serial + 1);
    X509_gmtime_adj(X509_getm_notBefore(certificate), -DAY_SECONDS);
    X509_time_adj_ex(X509_getm_notAfter(certificate), days, 0, NULL);
    X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                               (unsigned char *)name, -1, -1, 0);
    X509_set_issuer_name(certificate, X509_get_subject_name(issuer ? issuer : certificate));
    X509_set_pubkey(certificate, key);
    extend(certificate, certificate, NID_subject_key_identifier, "hash");
    free(name);
    return certificate;
}

static void make_authority(struct kf_authority *authority)
{
    authority->key = kf_must(EVP_EC_gen("P-256"));
    X509 *own = authority->certificate =
        begin_certificate("test CA", authority->key, NULL, AUTHORITY_DAYS);
    extend(own, own, NID_basic_constraints, "critical,CA:TRUE");
    extend(own, own, NID_key_usage, "critical,keyCertSign");
    X509_sign(own, authority->key, EVP_sha256());
}

static PKCS12 *trust_store_of(X509 *certificate)
{
    STACK_OF(PKCS12_SAFEBAG) *bags = NULL;
    STACK_OF(PKCS7) *safes = NULL;
    PKCS12_SAFEBAG *bag = kf_must(PKCS12_add_cert(&bags, certificate));
    PKCS12_add_friendlyname_asc(bag, "kafault", -1);
    PKCS12_add1_attr_by_txt(bag, JAVA_TRUSTED_USAGE, V_ASN1_OBJECT,
                            (const unsigned char *)OBJ_nid2obj(NID_anyExtendedKeyUsage), -1);
    PKCS12_add_safe(&safes, bags, -1, 0, NULL);
    PKCS12 *store = kf_must(PKCS12_add_safes(safes, 0));
    sk_PKCS7_pop_free(safes, PKCS7_free);
    sk_PKCS12_SAFEBAG_pop_free(bags, PKCS12_SAFEBAG_free);
    return store;
}

/* A mode of 0 opens it to read. Otherwise it must be new. */
static FILE *open_in(int directory, const char *name, mode_t mode)
{
    int fd =
        openat(directory, name, O_CLOEXEC | (mode ? O_WRONLY | O_CREAT | O_EXCL : O_RDONLY), mode);
    return fd < 0 ? NULL : kf_must(fdopen(fd, mode ? "w" : "r"));
}

static bool close_file(FILE *file)
{
    return file && fclose(file) == 0;
}

static bool save_authority(const struct kf_authority *authority, int directory)
{
    FILE *key = open_in(directory, "ca.key", 0600);
    bool is_saved = key && PEM_write_PrivateKey(key, authority->key, NULL, NULL, 0, NULL, NULL);
    if (!close_file(key) || !is_saved)
        return false;
    FILE *certificate = open_in(directory, "ca.pem", 0644);
    is_saved = certificate && PEM_write_X509(certificate, authority->certificate);
    return close_file(certificate) && is_saved;
}

static bool save_trust_store(const struct kf_authority *authority, int directory)
{
    FILE *file = open_in(directory, "ca.p12", 0644);
    if (!file)
        return errno == EEXIST;
    PKCS12 *store = trust_store_of(authority->certificate);
    bool is_saved = i2d_PKCS12_fp(file, store);
    PKCS12_free(store);
    return close_file(file) && is_saved;
}

static bool read_authority(struct kf_authority *authority, int directory)
{
    FILE *certificate = open_in(directory, "ca.pem", 0);
    FILE *key = open_in(directory, "ca.key", 0);
    authority->certificate = certificate ? PEM_read_X509(certificate, NULL, NULL, "") : NULL;
    authority->key = key ? PEM_read_PrivateKey(key, NULL, NULL, "") : NULL;
    close_file(certificate);
    close_file(key);
    return authority->certificate && authority->key && X509_check_ca(authority->certificate) &&
           X509_check_private_key(authority->certificate, authority->key);
}

static bool open_locked(struct kf_authority *authority, int directory, const char *path,
                        struct kf_error *error)
{
    static const char *const names[] = {"ca.pem", "ca.key", "ca.p12"};
    bool is_new = true;
    for (size_t i = 0; i < KF_COUNT(names); i++)
        is_new &= faccessat(directory, names[i], F_OK, 0) != 0;
    if (is_new)
        make_authority(authority);
    else if (!read_authority(authority, directory))
        return KF_FAIL(error,
                       "ca.pem and ca.key in %s are not a CA and its key; name another directory "
                       "for --tls-auto",
                       path);
    return ((!is_new || save_authority(authority, directory)) &&
            save_trust_store(authority, directory)) ||
           KF_FAIL(error, "cannot write the CA's files in %s: %s", path, strerror(errno));
}

bool kf_authority_open(struct kf_authority *authority, const char *directory,
                       struct kf_error *error)
{
    mkdir(directory, 0777);
    int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return KF_FAIL(error, "cannot use the directory %s for --tls-auto: %s", directory,
                       strerror(errno));
    /* Runs that begin together must agree on one CA. */
    flock(fd, LOCK_EX);
    bool is_open = open_locked(authority, fd, directory, error);
    close(fd);
    ERR_clear_error();
    authority->proxy_key = kf_must(EVP_EC_gen("P-256"));
    return is_open;
}

bool kf_authority_add_host(struct kf_authority *authority, SSL_CTX *context, const char *host)
{
    if (strpbrk(host, ", "))
        return false;
    size_t before = authority->names.size;
    kf_buffer_printf(&authority->names, "%s%s:%s", before ? "," : "",
                     kf_host_is_ip_address(host) ? "IP" : "DNS", host);
    X509 *issuer = authority->certificate;
    X509 *leaf = begin_certificate("proxy", authority->proxy_key, issuer, PROXY_DAYS);
    bool is_made = extend(leaf, issuer, NID_subject_alt_name, kf_buffer_text(&authority->names)) &&
                   extend(leaf, issuer, NID_authority_key_identifier, "keyid") &&
                   extend(leaf, issuer, NID_ext_key_usage, "serverAuth") &&
                   X509_sign(leaf, authority->key, EVP_sha256()) &&
                   SSL_CTX_use_cert_and_key(context, leaf, authority->proxy_key, NULL, 1);
    X509_free(leaf);
    ERR_clear_error();
    authority->names.size = is_made ? authority->names.size : before;
    return is_made;
}

void kf_authority_free(struct kf_authority *authority)
{
    X509_free(authority->certificate);
    EVP_PKEY_free(authority->key);
    EVP_PKEY_free(authority->proxy_key);
    kf_buffer_free(&authority->names);
}
