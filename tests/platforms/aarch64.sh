#!/bin/sh
# Runs circle-conformance with Debian's arm64 Python under qemu-user. It needs apt and qemu-aarch64, but not root.
# Usage: aarch64.sh FOLDER ARGUMENT...
set -eu
project=$(cd "$(dirname "$0")/../.." && pwd)
mkdir -p "$1/lists/partial" "$1/archives/partial"
work=$(cd "$1" && pwd)
shift

apt() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1 \
        -o Dir::State="$work" -o Dir::State::status=/dev/null -o Dir::Cache="$work" "$@"
}
python() { qemu-aarch64 -L "$work/root" "$work/root/usr/bin/python3" "$@"; }

if [ ! -d "$work/packages" ]; then
    apt update
    apt install --download-only --no-install-recommends -y python3 libstdc++6
    for package in "$work"/archives/*.deb; do dpkg-deb -x "$package" "$work/root"; done
    [ -e "$work/root/lib" ] || ln -s usr/lib "$work/root/lib"
    version=$(python -c 'import sys; print("%d.%d" % sys.version_info[:2])')
    pip install -q --target "$work/packages" --only-binary :all: --python-version "$version" \
        --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 "$project"
fi

export PYTHONPATH="$project/refimpl:$project/recipes:$project/golden:$project/conformance:$work/packages"
python -c 'import platform, numpy; print(platform.machine(), platform.python_version(), "NumPy", numpy.__version__)'
python -m circle_conformance "$@"
