#!/bin/sh
# Gets the lab's programs that come from packages. They are unpacked into the user's cache, so this needs no root.
# It is a script so that make can run it before the first build, which takes minutes.
#
#   packages.sh host   ip and nft, unless they are on the PATH
#   packages.sh node   the same, and what a real node needs
#
# It prints the PATH to use. Where the lab cannot run, it says what to do and exits 1.
set -eu

kubernetes=1.34.3
traefik=3.7.1

cache=${XDG_CACHE_HOME:-$HOME/.cache}/plumb/lab
# Some distributions keep ip and nft off an ordinary user's PATH.
PATH=$PATH:/usr/sbin:/sbin

has() { command -v "$1" >/dev/null; }

stop() {
	printf 'lab: %s\n' "$1" >&2
	shift
	printf '  %s\n' "$@" >&2
	exit 1
}

# install_command prints the command that installs packages on this system, given their Debian names.
install_command() {
	sudo="sudo "
	[ "$(id -u)" != 0 ] || sudo=""
	if has apt-get; then
		echo "${sudo}apt-get update && ${sudo}apt-get install $*"
	elif has dnf; then
		echo "${sudo}dnf install $*" | sed 's/iproute2/iproute/'
	elif has pacman; then
		echo "${sudo}pacman -S $*"
	elif has zypper; then
		echo "${sudo}zypper install $*"
	elif has apk; then
		echo "${sudo}apk add $*"
	else
		echo "install the packages $*"
	fi
}

# cached NAME COMMAND... adds the directory NAME/bin to the PATH. If it is missing, the command fills $work first.
cached() {
	dir=$cache/$1
	shift
	if [ ! -d "$dir" ]; then
		mkdir -p "$cache"
		work=$(mktemp -d "$dir.partial-XXXXXX")
		trap 'rm -rf "$work"' EXIT
		chmod 755 "$work"
		mkdir "$work/bin"
		"$@"
		# Another run may have finished first, with the same result.
		mv -T "$work" "$dir" 2>/dev/null || rm -rf "$work"
	fi
	PATH=$dir/bin:$PATH
}

# private_apt runs apt-get on package lists and downloads of its own, and with none of the system's hooks.
private_apt() {
	apt-get -qq -c "$work/apt/conf" "$@" >"$work/apt/log" 2>&1
}

# unpack_debian PACKAGE... unpacks packages, with those of their dependencies that are not installed.
# If it cannot, it stops with the advice in $otherwise.
unpack_debian() {
	has apt-get || stop "the lab needs $*, and there is no apt-get to download them." "$otherwise"
	echo "lab: unpacking $* into $dir, once" >&2
	mkdir -p "$work/apt/lists/partial" "$work/apt/archives/partial"
	cat >"$work/apt/conf" <<-END
		#clear APT::Update;
		APT::Update::Error-Mode "any";
		APT::Sandbox::User "$(id -un)";
		Acquire::Retries "0";
		Acquire::Languages "none";
		Debug::NoLocking "true";
		Dir::Cache "$work/apt";
		Dir::State::Lists "$work/apt/lists";
	END
	if ! private_apt update || ! private_apt install --yes --download-only --reinstall --no-install-recommends "$@"; then
		cat "$work/apt/log" >&2
		stop "could not download $*." "$otherwise"
	fi
	for package in "$work"/apt/archives/*.deb; do
		dpkg-deb --extract "$package" "$work/root"
	done
	rm -rf "$work/apt"
}

# debian_programs "PROGRAM..." PACKAGE... unpacks packages, and gives each program a script that finds its libraries.
debian_programs() {
	programs=$1
	shift
	unpack_debian "$@"
	libraries=$(cd "$work" && find root -name 'lib*.so.*' -printf '$here/%h\n' | sort -u | paste -s -d :)
	for program in $programs; do
		file=$(cd "$work" && find root -type f -perm -u+x -name "$program" ! -path '*/share/*' | head -n 1)
		[ -n "$file" ] || stop "the packages $* have no $program." "$otherwise"
		printf '#!/bin/sh\nhere=${0%%/*}/..\nLD_LIBRARY_PATH="%s" exec "$here/%s" "$@"\n' "$libraries" "$file" >"$work/bin/$program"
		chmod 755 "$work/bin/$program"
	done
}

# conda_programs "PROGRAM..." PACKAGE... keeps the programs, which need only the C library, and nothing else of the packages.
conda_programs() {
	programs=$1
	shift
	has micromamba || stop "a real node needs micromamba, to get $* from conda-forge." "Put micromamba on the PATH."
	echo "lab: unpacking $* into $dir, once" >&2
	micromamba create --yes --quiet --no-deps --prefix "$work/conda" --override-channels --channel conda-forge "$@" >&2
	for program in $programs; do
		mv "$work/conda/bin/$program" "$work/bin/"
	done
	rm -rf "$work/conda"
}

check_namespaces() {
	[ "$(uname -s)" = Linux ] || stop "the lab needs Linux namespaces and nftables, and this is $(uname -s)." \
		"Use a Linux virtual machine or a privileged Linux container (see docs/lab.md)."
	for program in unshare nsenter; do
		has "$program" || stop "the lab needs $program." "Run: $(install_command util-linux)"
	done
	# AppArmor lets a namespace be made and then refuses its use. unshare uses this one, to change its mounts.
	refusal=$(unshare --user --map-root-user --net --mount true 2>&1) || stop "user namespaces are not allowed ($refusal)." \
		"Ubuntu 23.10 and later:  sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0" \
		"other distributions:     sudo sysctl user.max_user_namespaces=15000" \
		"in a container:          start it with --privileged"
}

# check_id_range is for an ordinary user: containers run as many users, and only root can hand out their IDs.
check_id_range() {
	[ "$(id -u)" != 0 ] || return 0
	has newuidmap || stop "a real node needs newuidmap." "Run: $(install_command uidmap)"
	unshare --user --map-auto --map-root-user true 2>/dev/null || stop "a real node needs a range of user and group IDs." \
		"Run: sudo usermod --add-subuids 100000-165535 --add-subgids 100000-165535 $(id -un)"
}

get_host_programs() {
	programs="" packages=""
	for need in ip:iproute2 nft:nftables; do
		has "${need%:*}" || programs="$programs ${need%:*}" packages="$packages ${need#*:}"
	done
	[ -n "$packages" ] || return 0
	# The list of packages is split into words on purpose.
	otherwise="Run: $(install_command $packages)"
	cached "debian$(echo "$packages" | tr ' ' -)" debian_programs "$programs" $packages
}

get_node_programs() {
	cached "conda-kubernetes-$kubernetes-traefik-$traefik" conda_programs "kubelet kube-scheduler traefik" \
		"kubernetes-node=$kubernetes" "kubernetes-server=$kubernetes" "traefik=$traefik"
	otherwise="A real node needs Debian 12, with access to its packages."
	cached debian-containerd debian_programs "containerd containerd-shim-runc-v2 ctr runc ptp host-local loopback" \
		containerd runc containernetworking-plugins
}

check_namespaces
if [ "${1-}" = node ]; then
	check_id_range
	get_node_programs
fi
get_host_programs
echo "$PATH"
