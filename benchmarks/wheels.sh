#!/usr/bin/env bash
# Shows that the base install resolves to wheels on other systems. It installs nothing.
set -euo pipefail
cd "$(dirname "$0")/.."
needs=$(python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'])")
for platforms in "manylinux_2_28_aarch64 manylinux2014_aarch64" win_amd64 macosx_14_0_arm64 macosx_14_0_x86_64; do
    # shellcheck disable=SC2046,SC2086
    python -m pip install --dry-run --quiet --ignore-installed --only-binary=:all: --python-version 3.11 \
        --target "$(mktemp -d)" $(printf -- '--platform %s ' $platforms) $needs && echo "$platforms: resolves"
done
