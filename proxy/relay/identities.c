#include "relay/identities.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <stdbool.h>
#include <stdlib.h>

struct identities {
    kf_keys keys;
    STACK_OF(X509) * certificates;
};

static void add_key(const PKCS12_SAFEBAG *bag, const char *password, kf_keys *keys)
{
    if (PKCS12_SAFEBAG_get_nid(bag) != NID_pkcs8ShroudedKeyBag)
        return;
    PKCS8_PRIV_KEY_INFO *plain = PKCS12_decrypt_skey(bag, password, -1);
    EVP_PKEY *key = plain ? EVP_PKCS82PKEY(plain) : NULL;
    PKCS8_PRIV_KEY_INFO_free(plain);
    if (key)
        KF_PUSH(keys, key);
}

void kf_store_keys(const PKCS12 *store, const char *password, kf_keys *keys)
{
    STACK_OF(PKCS7) *safes = PKCS12_unpack_authsafes(store);
    for (int s = 0; s < sk_PKCS7_num(safes); s++) {
        STACK_OF(PKCS12_SAFEBAG) *bags = PKCS12_unpack_p7data(sk_PKCS7_value(safes, s));
        for (int b = 0; b < sk_PKCS12_SAFEBAG_num(bags); b++)
            add_key(sk_PKCS12_SAFEBAG_value(bags, b), password, keys);
        sk_PKCS12_SAFEBAG_pop_free(bags, PKCS12_SAFEBAG_free);
    }
    sk_PKCS7_pop_free(safes, PKCS7_free);
}

void kf_keys_free(kf_keys *keys)
{
    for (size_t i = 0; i < keys->count; i++)
        EVP_PKEY_free(keys->items[i]);
    free(keys->items);
    *keys = (kf_keys){0};
}

/* Leaf first. It borrows the certificates, and is empty if the key has none. */
static STACK_OF(X509) * chain_of(const struct identities *identities, EVP_PKEY *key)
{
    STACK_OF(X509) *chain = kf_must(sk_X509_new_null());
    int count = sk_X509_num(identities->certificates);
    for (int i = 0; i < count && sk_X509_num(chain) < count; i++) {
        X509 *each = sk_X509_value(identities->certificates, i);
        X509 *last = sk_X509_value(chain, sk_X509_num(chain) - 1);
        if (last ? X509_check_issued(last, last) != X509_V_OK &&
                       X509_check_issued(each, last) == X509_V_OK
                 : X509_check_private_key(each, key)) {
            sk_X509_push(chain, each);
            i = -1;
        }
    }
    return chain;
}

/* Where the broker names no CA, the one that signed its own certificate is the best guess. */
static bool is_wanted(const SSL *session, STACK_OF(X509) * chain)
{
    const STACK_OF(X509_NAME) *names = SSL_get_client_CA_list(session);
    X509 *broker = SSL_get0_peer_certificate(session);
    for (int c = 0; c < sk_X509_num(chain); c++) {
        const X509_NAME *issuer = X509_get_issuer_name(sk_X509_value(chain, c));
        for (int n = 0; n < sk_X509_NAME_num(names); n++)
            if (X509_NAME_cmp(issuer, sk_X509_NAME_value(names, n)) == 0)
                return true;
        if (sk_X509_NAME_num(names) <= 0 && broker &&
            X509_NAME_cmp(issuer, X509_get_issuer_name(broker)) == 0)
            return true;
    }
    return false;
}

/* If none is wanted, the store's first stays. */
static int choose(SSL *session, void *context)
{
    const struct identities *identities = context;
    bool has_chosen = false;
    for (size_t i = 0; !has_chosen && i < identities->keys.count; i++) {
        STACK_OF(X509) *chain = chain_of(identities, identities->keys.items[i]);
        if (is_wanted(session, chain)) {
            X509 *leaf = sk_X509_shift(chain);
            SSL_certs_clear(session);
            has_chosen = SSL_use_cert_and_key(session, leaf, identities->keys.items[i], chain, 1);
        }
        sk_X509_free(chain);
    }
    ERR_clear_error();
    return 1;
}

static void free_identities(void *context, void *memory, CRYPTO_EX_DATA *data, int index,
                            long number, void *pointer)
{
    (void)context;
    (void)data;
    (void)index;
    (void)number;
    (void)pointer;
    struct identities *identities = memory;
    if (!identities)
        return;
    kf_keys_free(&identities->keys);
    sk_X509_pop_free(identities->certificates, X509_free);
    free(identities);
}

void kf_use_identities(SSL_CTX *context, const kf_keys *keys, STACK_OF(X509) * certificates)
{
    static int index = -1;
    if (index < 0)
        index = SSL_CTX_get_ex_new_index(0, NULL, NULL, NULL, free_identities);
    struct identities *identities = kf_alloc(sizeof *identities);
    identities->certificates = kf_must(X509_chain_up_ref(certificates));
    for (size_t i = 0; i < keys->count; i++) {
        EVP_PKEY_up_ref(keys->items[i]);
        KF_PUSH(&identities->keys, keys->items[i]);
    }
    SSL_CTX_set_ex_data(context, index, identities);
    SSL_CTX_set_cert_cb(context, choose, identities);
}
