#!/bin/sh
# Usage: embed.sh DIRECTORY FILE...
# Prints C that holds the page's body, style and script, each joined from its files in the order
# given. The modules become one, so their imports go, and no two may share a top-level name.
set -eu
cd "$1"
shift

# asset NAME SUFFIX FILE...
asset() {
    name=$1 suffix=$2
    shift 2
    echo "static const uint8_t ${name}[] = {"
    for file in "$@"; do
        [ "${file##*.}" != "$suffix" ] ||
            sed -e '/^import .*;$/d' -e '/^import /,/;$/d' -e 's/^export //' "$file"
    done | od -An -v -tu1 | sed 's/[0-9][0-9]*/&,/g'
    echo '};'
    echo "const struct kf_bytes kf_html_$name = {$name, sizeof $name};"
}

echo '#include "report/html_assets.h"'
asset body html "$@"
asset style css "$@"
asset script js "$@"
