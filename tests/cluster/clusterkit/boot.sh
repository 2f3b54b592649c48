#!/bin/sh
# Boots one machine. Runs in the lab's user, network and mount namespaces.
# Arguments: its folder, the shared file system, its name, its address, and the hierarchies of cgroup v1, if any.
set -eu
dir=$1 base=$2 name=$3 address=$4 hierarchies=$5
root=$dir/root

if [ "${6-}" != inside ]; then
  if ! mountpoint -q "$root"; then
    mount -t overlay overlay -o "lowerdir=$base,upperdir=$dir/upper,workdir=$dir/work,userxattr" "$root"
    mount -t tmpfs -o size=1g,mode=755 tmpfs "$root/var"
    cp -a "$base/var/." "$root/var"
    mount --bind "$dir/containerd" "$root/var/lib/containerd"
  fi
  ip link del "$name" 2>/dev/null || true
  umount -l "$dir/net" 2>/dev/null || touch "$dir/net"
  unshare --net="$dir/net" true
  ip link add "$name" master switch up type veth peer name eth0 address "02:00:00:00:00:${address##*.}" netns "$dir/net"
  # No parent stays behind, since under cgroup v2 it would keep systemd from using the machine's controllers.
  exec nsenter --net="$dir/net" unshare --mount --pid --uts --ipc --cgroup setsid --fork sh "$0" "$@" inside
fi

# /proc is still the host's, so this is the process id as the host knows it.
read -r pid _ </proc/self/stat
hostname "$name"
ip link set lo up
ip address add "$address/24" dev eth0
ip link set eth0 up
ip route add default via 192.0.2.1
index=0
for peer in 11 12 13 21 22; do
  [ "192.0.2.$peer" = "$address" ] || ip route add "10.244.$index.0/24" via "192.0.2.$peer"
  index=$((index + 1))
done

mount -t proc proc "$root/proc"
echo 1 >"$root/proc/sys/net/ipv4/ip_forward"
# In place of the host's, which is no business of a capture.
echo "root=/dev/vda ro" >"$dir/cmdline"
mount --bind "$dir/cmdline" "$root/proc/cmdline"

mount -t sysfs sysfs "$root/sys"
if [ -n "$hierarchies" ]; then
  mount -t tmpfs -o mode=755 tmpfs "$root/sys/fs/cgroup"
  for hierarchy in $hierarchies; do
    mkdir "$root/sys/fs/cgroup/${hierarchy#name=}"
    mount -t cgroup -o "$hierarchy" cgroup "$root/sys/fs/cgroup/${hierarchy#name=}"
  done
  set -- SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1 systemd.unified_cgroup_hierarchy=0
else
  mount -t cgroup2 cgroup2 "$root/sys/fs/cgroup"
  set --
fi

mount -t tmpfs -o mode=755 tmpfs "$root/dev"
for device in null zero full random urandom tty; do
  touch "$root/dev/$device"
  mount --bind "/dev/$device" "$root/dev/$device"
done
mkdir "$root/dev/pts"
mount -t devpts -o newinstance,ptmxmode=666,mode=620,gid=5 devpts "$root/dev/pts"
ln -s pts/ptmx "$root/dev/ptmx"

echo "$pid" >"$dir/pid"
cd "$root"
pivot_root . mnt
umount -l /mnt
mount --make-rshared /
exec env -i container=lxc /sbin/init "$@"
