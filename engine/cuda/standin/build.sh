#!/bin/sh
# Builds the host stand-in for CUDA into a folder, which GOTENSOR_CUDA_LIBRARY_PATH can then name.
# It does nothing if the folder is up to date, which keeps the kernel cache valid.
# With --races, kernels run under the race detector, which needs GCC.
set -eu
case $#:${2-} in
1:) races= ;;
2:--races) races=-DFIND_RACES ;;
*) echo "usage: $0 FOLDER [--races]" >&2; exit 2 ;;
esac
source=$(dirname "$0")
folder=$1
compiler=${CXX:-c++}

stamp=$(cat "$source"/*.h "$source"/*.cpp "$0" | cksum)$races
[ "$stamp" != "$(cat "$folder/stamp" 2>/dev/null)" ] || exit 0

mkdir -p "$folder"
work=$(mktemp -d "$folder/build.XXXXXX")
trap 'rm -rf "$work"' EXIT
# One translation unit compiles quickest. A fortified longjmp would refuse to switch stacks.
cat "$source"/*.cpp | $compiler -x c++ - -I "$source" -std=c++17 -O2 -Wall -shared -fPIC $races \
	-fvisibility=hidden -U_FORTIFY_SOURCE -DHOST_COMPILER="\"$compiler\"" -o "$work/libstandin.so" -ldl -pthread
cp "$source/builtins.h" "$source/races.h" "$source/runtime.h" "$work"
for name in libcuda.so.1 libnvrtc.so.13 libcublas.so.13; do
	ln -s libstandin.so "$work/$name"
done
mv -f "$work"/* "$folder"
echo "$stamp" >"$folder/stamp"
