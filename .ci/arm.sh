#!/usr/bin/env bash
# Runs the demo and the tests on Python for 64-bit Arm Linux, under qemu. Arguments go to pytest.
# shellcheck source=.ci/common.sh
. "$(dirname "$0")/common.sh"

need_debian_packages qemu-user libc6-arm64-cross libstdc++6-arm64-cross libgcc-s1-arm64-cross
python=$store/arm/python
need_conda_package "$python" linux-aarch64 python=$python_version
install_motelite "$python/lib/python$python_version/site-packages" aarch64-manylinux_2_28

# qemu looks for each file here first. Without this cpuinfo, LLVM would read the host's.
root=$store/arm/root
mkdir -p "$root/proc"
ln -sfn /usr/aarch64-linux-gnu/lib "$root/lib"
cat >"$root/proc/cpuinfo" <<END
processor	: 0
Features	: fp asimd aes pmull sha1 sha2 crc32 atomics fphp asimdhp asimdrdm lrcpc dcpop asimddp
CPU implementer	: 0x41
CPU part	: 0xd0b
END

# Python takes this script for its own executable, so the processes that it starts are emulated too.
emulated=$python/bin/emulated-python
cat >"$emulated" <<END
#!/bin/sh
exec qemu-aarch64 -L "$root" -0 "\$0" "$python/bin/python$python_version" "\$@"
END
chmod +x "$emulated"

# expect_instruction_set CPU NAME
expect_instruction_set() {
  local ask='from motelite.backends import llvm; print(llvm.host_target().name)' chosen
  chosen=$(QEMU_CPU=$1 "$emulated" -c "$ask")
  echo "$1 gets $chosen"
  [ "$chosen" = "$2" ]
}
expect_instruction_set cortex-a53 neon
expect_instruction_set cortex-a76 neon_dot

# qemu itself (7.2 and 10.2) aborts when the forked child of a threaded program starts a thread.
pytest_arguments+=(
  --deselect "tests/interpreter/test_hosts.py::test_processes_after_threads_have_run[native-fork]"
)
QEMU_CPU=cortex-a76 demo_and_tests "$emulated" # the CPU of a Raspberry Pi 5
