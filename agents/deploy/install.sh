#!/bin/sh
# Makes a stock 64-bit Raspberry Pi OS into the node whose folder this script is in.
#
#   sudo sh install.sh TOCSIN [EXTRAS]
#
# TOCSIN is Tocsin's wheel or source folder. EXTRAS are those that the config needs, as in drone,sim.
#
# Run it again to upgrade: what the node has stored is kept. With DESTDIR set, files go below that
# folder and the system is left as it is.
set -eu

fail() { echo "install.sh: $*" >&2; exit 2; }
system() { [ -n "$root" ] || "$@"; }
write() { mkdir -p "$(dirname "$root$1")" && cat >"$root$1"; }

root=${DESTDIR:-}
here=$(cd "$(dirname "$0")" && pwd)
home=$root/var/lib/tocsin
boot=$root/boot/firmware/config.txt

[ $# -ge 1 ] && [ $# -le 2 ] && [ -e "$1" ] || fail "give the path of Tocsin's wheel or source folder"
[ -f "$here/keys/node.key" ] || fail "run the copy in a node's folder, which 'tocsin init' makes"
[ -f "$boot" ] || fail "$boot is missing: this needs Raspberry Pi OS, Bookworm or later"
[ "$(dpkg --print-architecture)" = arm64 ] || fail "onnxruntime needs the 64-bit system"
[ -n "$root" ] || [ "$(id -u)" -eq 0 ] || fail "run it with sudo"

system apt-get update
system apt-get install -y python3-venv polkitd
# The system's Python is too old, so uv fetches one. The service may not read a home folder.
tools=$root/opt/tocsin-python
python3 -m venv "$tools/uv"
"$tools/uv/bin/pip" install --upgrade uv
UV_PYTHON_INSTALL_DIR=$tools "$tools/uv/bin/uv" run --no-project --python 3.14 \
    python -m venv "$root/opt/tocsin"
# It may not write bytecode either, and would compile the standard library at every wake.
for python in "$tools"/cpython-*/lib/python3.*; do
    [ ! -d "$python" ] || "$root/opt/tocsin/bin/python" -m compileall -q -x /test/ "$python"
done
"$root/opt/tocsin/bin/pip" install --prefer-binary "$(realpath "$1")${2:+[$2]}"
"$root/opt/tocsin/bin/pip" install --force-reinstall --no-deps "$(realpath "$1")"

id tocsin >/dev/null 2>&1 || system useradd --system --home-dir /var/lib/tocsin tocsin
system usermod --append --groups dialout,gpio,i2c tocsin
system systemctl stop tocsin.service 2>/dev/null || true
mkdir -p "$home"
chmod 700 "$home"
if [ -d "$home/state" ] && ! cmp -s "$here/keys/node.key" "$home/keys/node.key"; then
    mv "$home/state" "$home/state-until-$(date +%Y%m%dT%H%M%S)" # It is another identity's.
fi
[ "$here" = "$home" ] || tar -C "$here" --exclude='./state*' -cf - . | tar -C "$home" --no-overwrite-dir -xf -
system chown -R tocsin:tocsin /var/lib/tocsin

write /etc/systemd/system/tocsin.service <"$here/tocsin.service"
write /etc/polkit-1/rules.d/50-tocsin.rules <<'END'
polkit.addRule(function (action, subject) {
    if (subject.user == "tocsin" && action.id.indexOf("org.freedesktop.login1.power-off") == 0)
        return polkit.Result.YES;
});
END
write /etc/udev/rules.d/50-tocsin.rules <<'END'
SUBSYSTEM=="rtc", RUN+="/bin/sh -c 'chgrp tocsin /sys%p/wakealarm && chmod g+w /sys%p/wakealarm'"
SUBSYSTEM=="counter", RUN+="/bin/sh -c 'chgrp tocsin /sys%p/count0/enable && chmod g+w /sys%p/count0/enable'"
END
# The board resets if the kernel hangs, and the log does not wear the card out.
printf '[Manager]\nRuntimeWatchdogSec=14\n' | write /etc/systemd/system.conf.d/tocsin.conf
printf '[Journal]\nStorage=volatile\n' | write /etc/systemd/journald.conf.d/tocsin.conf
echo i2c-dev | write /etc/modules-load.d/tocsin.conf

# The kit's chips. The kernel binds its own drivers to them once it is told where they are.
write /etc/udev/rules.d/51-tocsin-chips.rules <<'END'
ACTION=="add", SUBSYSTEM=="i2c", KERNEL=="i2c-1", RUN+="/bin/sh -c 'cd /sys%p; echo bme280 0x76 >new_device; echo ina226 0x40 >new_device; echo ina226 0x41 >new_device'"
ACTION=="add", SUBSYSTEM=="leds", KERNEL=="pms5003|siren", RUN+="/bin/sh -c 'chgrp tocsin /sys%p/brightness && chmod g+w /sys%p/brightness'"
SUBSYSTEM=="tty", SUBSYSTEMS=="usb", SYMLINK+="radio"
END
grep -q '^# Tocsin$' "$boot" || cat >>"$boot" <<'END'

# Tocsin
[all]
dtparam=i2c_arm=on
enable_uart=1
dtoverlay=disable-bt
dtoverlay=gpio-led,gpio=22,label=pms5003
END
# The serial port is the sensor's, not a console.
sed -i -E 's/console=(serial0|ttyAMA0|ttyS0),[0-9]+ ?//' "$root/boot/firmware/cmdline.txt"

system systemctl daemon-reload
system systemctl enable tocsin.service
# Each second of booting is paid for at every wake.
system systemctl disable apt-daily.timer apt-daily-upgrade.timer man-db.timer \
    NetworkManager-wait-online.service ModemManager.service 2>/dev/null || true

echo "Installed. Reboot, then: sudo -u tocsin /opt/tocsin/bin/tocsin check /var/lib/tocsin/node.yaml"
