#!/bin/sh
# Usage: embed.sh DIRECTORY FILE...
# Prints C that holds the Lua files as modules, named by their paths below DIRECTORY.
set -eu
directory=$1
shift

echo '#include "lua/state.h"'
number=0
for file in "$@"; do
    number=$((number + 1))
    echo "static const unsigned char source${number}[] = {"
    od -An -v -tu1 "$directory/$file" | sed 's/[0-9][0-9]*/&,/g'
    echo '};'
done

echo 'const struct kf_lua_module kf_lua_modules[] = {'
number=0
for file in "$@"; do
    number=$((number + 1))
    name=$(echo "${file%.lua}" | tr / .)
    echo "{\"$name\", source$number, sizeof source$number},"
done
echo '{0}};'
