#!/usr/bin/env bash
# Makes a release archive in the current folder: deploy/pack.sh BINARY NAME gives NAME.tar.gz.

set -euo pipefail
binary=$1 name=$2
checkout=$(dirname "$0")/..
staging=$(mktemp -d)
trap 'rm -r "$staging"' EXIT

mkdir "$staging/$name"
cp -R "$binary" "$checkout"/{.env.example,LICENSE,README*.md,compose.yaml,deploy,docs,examples} "$staging/$name"
tar -czf "$name.tar.gz" -C "$staging" "$name"
