#!/bin/sh
# Usage: emulate.sh KERNEL FOLDER COMMAND
# Boots a Linux image on an emulated Skylake-X, which has AVX-512, and runs a command with the folder as the file system.
# .ci/run lists the Debian packages that this needs.
set -eu
kernel=$(realpath "$1")
root=$(realpath "$2")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

mkdir -p disc "$root/bin" "$root/dev" "$root/proc" "$root/sys" "$root/tmp"
printf '%s\n' "$3" >"$root/command"
cp /bin/busybox "$root/bin"
cat >"$root/init" <<'EOF'
#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin
mount -t proc proc /proc && mount -t sysfs sys /sys && mount -t devtmpfs dev /dev &&
	grep -q avx512dq /proc/cpuinfo && sh /command && echo "The emulated run passed"
sleep 1
poweroff -f
EOF
chmod +x "$root/init"
(cd "$root" && find . | cpio --create --format newc --quiet) >disc/initrd
cp "$kernel" disc/kernel
cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 disc
# Bochs misreports the size of the compacted register state, and Linux would then turn AVX off.
echo "default kernel initrd=initrd console=ttyS0,115200 quiet loglevel=1 mitigations=off panic=-1 reboot=t clearcpuid=xsaves,xsavec" >disc/isolinux.cfg
xorriso -as mkisofs -quiet -o disc.iso -b isolinux.bin -no-emul-boot -boot-info-table -boot-load-size 4 disc 2>/dev/null

cat >machine <<EOF
megs: 2000
cpu: model=corei7_skylake_x, ips=200000000, reset_on_triple_fault=0
ata0-master: type=cdrom, path=disc.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=console
display_library: term
sound: driver=dummy
log: /dev/null
panic: action=fatal
EOF
# Debian's Bochs starts in its debugger, ignores SIGTERM, and fails even after a clean shutdown.
echo continue >commands
TERM=xterm timeout --signal KILL 540 bochs -q -f machine -rc commands </dev/null >screen 2>&1 || true
cat console || cat screen
grep -q "The emulated run passed" console
