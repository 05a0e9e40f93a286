#include "relay/host_names.h"

#include "relay/hosts_file.h"

bool kf_proxy_keeps(const struct kf_proxy *proxy, const char *host)
{
    return proxy->options->keeps_host_names && kf_hosts_can_list(host);
}

void kf_proxy_tell_host(struct kf_proxy *proxy, const char *host)
{
    struct kf_error error;
    if (kf_proxy_keeps(proxy, host) && !kf_hosts_file_add(&proxy->hosts, host, &error))
        kf_warn(&proxy->warnings, "%s", error.message);
    if ((proxy->tls.authority.key || kf_proxy_keeps(proxy, host)) &&
        !kf_tls_covers(&proxy->tls, host))
        kf_warn(&proxy->warnings,
                "the proxy's certificate does not name %s, which clients are told; add that name, "
                "or use --tls-auto",
                host);
}
