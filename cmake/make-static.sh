#!/bin/sh
# Usage: make-static.sh ARCHIVE INPUT...
#
# Makes an archive of one object that holds all the inputs. Only the entry points are global, so
# that its zstd and LZ4 cannot clash with a program's; and they are hidden, as in NVIDIA's
# cudart_static, so that a plug-in does not export them.
set -eu
archive=$1
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$CXX" -r -nostdlib -Wl,--force-group-allocation -o "$work/all.o" "$@"
"$NM" --defined-only --extern-only --format=just-symbols "$work/all.o" |
  grep -E '^(__cuda|cuda|mycudart)' >"$work/entry-points"

# Of all the mentions of a symbol, the linker takes the most restrictive visibility.
sed 's/^/.hidden /' "$work/entry-points" >"$work/hide.s"
"$CXX" -c -Wa,--noexecstack -o "$work/hide.o" "$work/hide.s"
"$CXX" -r -nostdlib -o "$work/mycudart.o" "$work/all.o" "$work/hide.o"

"$OBJCOPY" --keep-global-symbols="$work/entry-points" "$work/mycudart.o"
rm -f "$archive"
"$AR" rcsD "$archive" "$work/mycudart.o"
