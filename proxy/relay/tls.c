#include "relay/tls.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <string.h>

#include "relay/address.h"
#include "relay/credentials.h"
#include "relay/transport.h"

static SSL_CTX *new_context(const SSL_METHOD *method)
{
    SSL_CTX *context = kf_must(SSL_CTX_new(method));
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    /* Kafka's framing shows a cut stream anyway, and few clients say goodbye. */
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(context, SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_read_ahead(context, 1);
    SSL_CTX_set_default_read_buffer_len(context, KF_TLS_READ_AHEAD);
    return context;
}

static bool open_for_clients(struct kf_tls *tls, const struct kf_tls_files *files,
                             struct kf_error *error)
{
    struct kf_password_source password = {files->password_file, "--tls-password-file",
                                          "KAFAULT_TLS_PASSWORD"};
    struct kf_password_source trust_password = {files->authorities_password_file,
                                                "--tls-client-ca-password-file",
                                                "KAFAULT_TLS_CLIENT_CA_PASSWORD", &password};
    if (files->own_authority && (files->certificate || files->key))
        return KF_FAIL(
            error, "--tls-auto makes the certificate, so it goes without --tls-cert and --tls-key");
    if (!files->certificate && !files->own_authority)
        return !(files->key || files->authorities) ||
               KF_FAIL(error, "%s needs --tls-cert", files->key ? "--tls-key" : "--tls-client-ca");
    tls->clients = new_context(TLS_server_method());
    /* Without it, a client that resumes a session is refused once certificates are demanded. */
    SSL_CTX_set_session_id_context(tls->clients, (const unsigned char *)"kafault",
                                   strlen("kafault"));
    if (files->authorities)
        SSL_CTX_set_verify(tls->clients, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    bool has_identity =
        files->own_authority
            ? kf_authority_open(&tls->authority, files->own_authority, error) &&
                  kf_tls_covers(tls, "localhost") && kf_tls_covers(tls, "127.0.0.1") &&
                  kf_tls_covers(tls, "::1")
            : kf_use_identity(tls->clients, files->certificate, files->key, &password, error);
    return has_identity && (!files->authorities ||
                            kf_use_trust(tls->clients, files->authorities, &trust_password, error));
}

static bool open_for_brokers(struct kf_tls *tls, const struct kf_tls_options *options,
                             struct kf_error *error)
{
    const struct kf_tls_files *files = &options->upstream;
    struct kf_password_source password = {files->password_file, "--upstream-password-file",
                                          "KAFAULT_UPSTREAM_PASSWORD"};
    struct kf_password_source trust_password = {files->authorities_password_file,
                                                "--upstream-ca-password-file",
                                                "KAFAULT_UPSTREAM_CA_PASSWORD", &password};
    if (files->key && !files->certificate)
        return KF_FAIL(error, "--upstream-key needs --upstream-cert");
    if (!options->upstream_tls && !options->upstream_insecure && !files->certificate &&
        !files->authorities)
        return true;
    tls->upstream = new_context(TLS_client_method());
    SSL_CTX_set_verify(tls->upstream,
                       options->upstream_insecure ? SSL_VERIFY_NONE : SSL_VERIFY_PEER, NULL);
    if (!files->authorities)
        SSL_CTX_set_default_verify_paths(tls->upstream);
    return (!files->authorities ||
            kf_use_trust(tls->upstream, files->authorities, &trust_password, error)) &&
           (!files->certificate ||
            kf_use_identity(tls->upstream, files->certificate, files->key, &password, error));
}

bool kf_tls_open(struct kf_tls *tls, const struct kf_tls_options *options, struct kf_error *error)
{
    return open_for_clients(tls, &options->clients, error) && open_for_brokers(tls, options, error);
}

SSL_CTX *kf_tls_server(const struct kf_tls_files *files, struct kf_error *error)
{
    struct kf_password_source password = {files->password_file, "--control-tls-password-file",
                                          "KAFAULT_CONTROL_TLS_PASSWORD"};
    SSL_CTX *context = new_context(TLS_server_method());
    /* libevent would not know of bytes that were read ahead. */
    SSL_CTX_set_read_ahead(context, 0);
    if (kf_use_identity(context, files->certificate, files->key, &password, error))
        return context;
    SSL_CTX_free(context);
    return NULL;
}

SSL *kf_tls_accept(const struct kf_tls *tls)
{
    if (!tls->clients)
        return NULL;
    SSL *session = kf_must(SSL_new(tls->clients));
    SSL_set_accept_state(session);
    return session;
}

/* Neither SNI nor a certificate has the dot that ends an absolute name. */
static size_t name_length(const char *host)
{
    size_t length = strlen(host);
    return length - (length > 1 && host[length - 1] == '.');
}

SSL *kf_tls_connect(const struct kf_tls *tls, const char *host)
{
    if (!tls->upstream)
        return NULL;
    SSL *session = kf_must(SSL_new(tls->upstream));
    X509_VERIFY_PARAM *checks = SSL_get0_param(session);
    SSL_set_connect_state(session);
    if (kf_host_is_ip_address(host)) {
        X509_VERIFY_PARAM_set1_ip_asc(checks, host);
    } else {
        char *name = kf_format("%.*s", (int)name_length(host), host);
        X509_VERIFY_PARAM_set1_host(checks, name, 0);
        SSL_set_tlsext_host_name(session, name);
        free(name);
    }
    return session;
}

bool kf_tls_covers(struct kf_tls *tls, const char *host)
{
    X509 *certificate = tls->clients ? SSL_CTX_get0_certificate(tls->clients) : NULL;
    if (!tls->clients || (certificate && (kf_host_is_ip_address(host)
                                              ? X509_check_ip_asc(certificate, host, 0)
                                              : X509_check_host(certificate, host,
                                                                name_length(host), 0, NULL)) == 1))
        return true;
    char *name = kf_format("%.*s", (int)name_length(host), host);
    bool is_added =
        tls->authority.key && kf_authority_add_host(&tls->authority, tls->clients, name);
    free(name);
    return is_added;
}

static const char *verification_cure(long result, bool of_client)
{
    switch (result) {
    case X509_V_ERR_CERT_HAS_EXPIRED:
        return "has expired; renew it";
    case X509_V_ERR_CERT_NOT_YET_VALID:
        return "is not valid yet; check this machine's clock";
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
        return "is for another host name; use a name that it holds, with --dial if that does not "
               "resolve here";
    default:
        return of_client ? "is not trusted; add its CA to --tls-client-ca"
                         : "is not trusted; name its CA with --upstream-ca";
    }
}

static bool is_about_certificate(int reason)
{
    return reason == SSL_R_TLSV1_ALERT_UNKNOWN_CA || reason == SSL_R_SSLV3_ALERT_BAD_CERTIFICATE ||
           reason == SSL_R_SSLV3_ALERT_CERTIFICATE_UNKNOWN ||
           reason == SSL_R_SSLV3_ALERT_CERTIFICATE_EXPIRED ||
           reason == SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED;
}

static const char *cure_for(int reason, bool of_client)
{
    bool is_plaintext = reason == SSL_R_WRONG_VERSION_NUMBER || reason == SSL_R_UNKNOWN_PROTOCOL ||
                        reason == SSL_R_HTTP_REQUEST || reason == SSL_R_PACKET_LENGTH_TOO_LONG;
    if (is_plaintext)
        return of_client ? "it speaks plaintext to a TLS port; set its security.protocol to SSL or "
                           "SASL_SSL, or drop --tls-cert"
                         : "it speaks plaintext; drop --upstream-tls, or use its TLS port";
    if (reason == SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE)
        return "it sent no client certificate; give it one that --tls-client-ca trusts";
    if (is_about_certificate(reason))
        return of_client ? "it refused the proxy's certificate; it must trust the CA of "
                           "--tls-cert, and that must name the host it was told"
                         : "it demands a client certificate that it trusts; give one with "
                           "--upstream-cert";
    if (reason == SSL_R_UNSUPPORTED_PROTOCOL || reason == SSL_R_TLSV1_ALERT_PROTOCOL_VERSION)
        return "it offers neither TLS 1.2 nor 1.3; enable one of them";
    return NULL;
}

bool kf_tls_explain(SSL *session, struct kf_error *explanation)
{
    unsigned long code = ERR_peek_last_error();
    int reason = ERR_GET_LIB(code) == ERR_LIB_SSL ? ERR_GET_REASON(code) : 0;
    const char *words = ERR_reason_error_string(code);
    bool of_client = SSL_is_server(session);
    long result = SSL_get_verify_result(session);
    const char *cure = cure_for(reason, of_client);
    ERR_clear_error();
    if (reason == SSL_R_CERTIFICATE_VERIFY_FAILED)
        kf_error_set(explanation, "its certificate %s (%s)", verification_cure(result, of_client),
                     X509_verify_cert_error_string(result));
    else if (cure)
        kf_error_set(explanation, "%s (%s)", cure, words);
    else if (reason)
        kf_error_set(explanation, "TLS failed (%s)", words ? words : "for no stated reason");
    else if (!of_client && !SSL_is_init_finished(session))
        kf_error_set(
            explanation,
            "it hung up during the TLS handshake; if it speaks plaintext drop --upstream-tls, "
            "and if it demands a client certificate give --upstream-cert");
    else
        return false;
    return true;
}

void kf_tls_free(struct kf_tls *tls)
{
    SSL_CTX_free(tls->clients);
    SSL_CTX_free(tls->upstream);
    kf_authority_free(&tls->authority);
}
