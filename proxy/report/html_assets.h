/* The files of web/, which web/embed.sh compiles in. */
#ifndef KF_REPORT_HTML_ASSETS_H
#define KF_REPORT_HTML_ASSETS_H

#include "base/buffer.h"

extern const struct kf_bytes kf_html_body, kf_html_style, kf_html_script;

#endif
