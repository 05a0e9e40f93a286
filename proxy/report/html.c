#include "report/html.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdlib.h>

#include "base/json.h"
#include "report/html_assets.h"
#include "report/html_group.h"
#include "report/html_out.h"
#include "report/json.h"

/* Lets the browser run just these bytes, whatever else may get into the page. */
static void write_permit(FILE *out, const char *directive, struct kf_bytes code)
{
    unsigned char hash[SHA256_DIGEST_LENGTH] = {0};
    unsigned char base64[2 * SHA256_DIGEST_LENGTH];
    SHA256(code.data, code.size, hash);
    EVP_EncodeBlock(base64, hash, sizeof hash);
    fprintf(out, "%s 'sha256-%s'; ", directive, (const char *)base64);
}

static void write_asset(FILE *out, const char *before, struct kf_bytes asset, const char *after)
{
    fputs(before, out);
    fwrite(asset.data, 1, asset.size, out);
    fputs(after, out);
}

static void write_head(FILE *out, bool follows)
{
    fputs("<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; ",
          out);
    write_permit(out, "script-src", kf_html_script);
    write_permit(out, "style-src", kf_html_style);
    if (follows)
        fputs("connect-src 'self'; ", out);
    fputs("img-src data:; base-uri 'none'; form-action 'none'; "
          "require-trusted-types-for 'script'\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<link rel=\"icon\" href=\"data:,\">\n<title>kafault report</title>\n",
          out);
    write_asset(out, "<style>", kf_html_style, "</style>\n</head>\n");
}

/* Enough of a group to choose it by, since the page reads only the chosen one's data. */
static json_t *entry_json(const struct kf_group *group)
{
    json_t *faults = json_array();
    size_t rebalances = group->forgotten;
    for (size_t i = 0; i < group->rebalances.count; i++) {
        const struct kf_rebalance *rebalance = group->rebalances.items[i];
        rebalances += rebalance->confirmed;
        if (rebalance->confirmed && rebalance->cause.fault != KF_UNKNOWN)
            json_array_append_new(faults, json_integer(rebalance->cause.fault));
    }
    return json_pack("{s:s, s:s, s:I, s:o}", "id", group->id, "protocol",
                     kf_protocol_name(group->protocol), "rebalances", (json_int_t)rebalances,
                     "faults", faults);
}

static json_t *run_json(const struct kf_analysis *analysis, kf_groups listed)
{
    json_t *groups = json_array();
    for (size_t i = 0; i < listed.count; i++)
        json_array_append_new(groups, entry_json(listed.items[i]));
    json_t *run = kf_run_json(analysis);
    json_object_set_new(run, "groups", groups);
    json_object_set_new(run, "caveat", json_string(kf_caveat(analysis)));
    json_object_set_new(run, "is_live", json_boolean(analysis->outcome.is_live));
    /* As text, because a seed may have more digits than JavaScript keeps. */
    if (json_is_integer(json_object_get(run, "seed")))
        json_object_set_new(run, "seed",
                            json_sprintf("%" JSON_INTEGER_FORMAT, kf_json_number(run, "seed")));
    return run;
}

void kf_html_run(FILE *out, const struct kf_analysis *analysis, kf_groups listed)
{
    kf_html_json_lines(out, run_json(analysis, listed));
}

static void write_page(const struct kf_analysis *analysis, FILE *out, bool follows)
{
    kf_groups listed = kf_listed_groups(&analysis->model);
    write_head(out, follows);
    write_asset(out, follows ? "<body data-follows>\n" : "<body>\n", kf_html_body,
                "<script type=\"application/json\" id=\"run\">");
    kf_html_run(out, analysis, listed);
    fputs("</script>\n", out);
    for (size_t i = 0; i < listed.count; i++) {
        fprintf(out, "<script type=\"application/json\" id=\"group-%zu\">", i);
        kf_html_group(out, analysis, listed.items[i]);
        fputs("</script>\n", out);
    }
    free(listed.items);
    write_asset(out, "<script type=\"module\">", kf_html_script, "</script>\n</body>\n</html>\n");
}

void kf_report_html(const struct kf_analysis *analysis, FILE *out)
{
    write_page(analysis, out, false);
}

void kf_report_live_html(const struct kf_analysis *analysis, FILE *out)
{
    write_page(analysis, out, true);
}
