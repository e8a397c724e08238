#!/bin/sh
# Exports cases, runs each part on an emulated Cortex-M3, and judges the board's log.
# It needs Debian's gcc-arm-none-eabi, libnewlib-arm-none-eabi and qemu-system-arm.
# Usage: [CFLAGS=-DPLANT_FAULT] run.sh FOLDER [OPTIONS OF EXPORT...]
set -eu
here=$(dirname "$0")
work=$1
shift

mkdir -p "$work"
circle-conformance export "$work/cases" --layout c --max-bytes 980000 "$@"
: > "$work/board.log"
for part in "$work"/cases/part*/; do
    arm-none-eabi-gcc -mcpu=cortex-m3 -mthumb -std=c99 -Os -Wall -Wextra -Werror ${CFLAGS:-} -I "$part" -I "$work/cases" \
        "$here"/*.c -T "$here/board.ld" --specs=rdimon.specs -lm -o "$work/firmware.elf"
    # A part that fails must not stop the others. The log tells what happened.
    timeout 600 qemu-system-arm -machine mps2-an385 -nographic -monitor none -serial none -nic user,restrict=on \
        -semihosting-config enable=on,target=native -kernel "$work/firmware.elf" >> "$work/board.log" ||
        echo "$part: the board ended with status $?" >&2
done
circle-conformance test --exported "$work/cases" --outputs "$work/board.log"
