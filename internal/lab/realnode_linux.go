package lab

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// runInNodeNamespaces is runInNamespaces with a whole range of user IDs, since containers run as many users.
func runInNodeNamespaces(cmd *exec.Cmd) error {
	if os.Getuid() != 0 {
		return runWithSubordinateIDs(cmd)
	}
	// The lab's root must not be the host's, or the kubelet would change the host's kernel settings.
	// The host's root gets an ID too, which nothing runs as, so that the lab can open the files of whoever started it.
	const firstHostID, size = 100000, 65536
	ids := []syscall.SysProcIDMap{{ContainerID: 0, HostID: firstHostID, Size: size}, {ContainerID: size, HostID: 0, Size: 1}}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID |
			syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
		UidMappings:                ids,
		GidMappings:                ids,
		GidMappingsEnableSetgroups: true,
		Credential:                 &syscall.Credential{Uid: 0, Gid: 0},
		Pdeathsig:                  syscall.SIGKILL,
	}
	return runTied(cmd)
}

// runWithSubordinateIDs leaves the mapping to unshare, since an ordinary user gets a range only through newuidmap.
func runWithSubordinateIDs(cmd *exec.Cmd) error {
	unshare, err := exec.LookPath("unshare")
	if err != nil {
		return err
	}
	flags := []string{unshare, "--user", "--map-auto", "--map-root-user", "--net", "--mount", "--pid", "--uts", "--ipc", "--kill-child"}
	cmd.Path, cmd.Args = unshare, append(flags, cmd.Args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return runTied(cmd)
}

// mountForNode keeps the node's programs off the host's files, in the lab's own mount namespace.
func mountForNode() error {
	// The kubelet reads the host's cgroups, and must change none.
	if err := restrictMounts("/sys", unix.MOUNT_ATTR_RDONLY); err != nil {
		return err
	}
	// A setuid program, such as mount, would run as the host's root.
	if err := restrictMounts("/", unix.MOUNT_ATTR_NOSUID); err != nil {
		return err
	}
	// The kubelet and containerd write to fixed paths under these.
	for _, dir := range []string{"/run", "/var/lib", "/var/log"} {
		if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "mode=0755"); err != nil {
			return fmt.Errorf("mounting %s: %w", dir, err)
		}
	}
	// Volumes reach their containers by propagation. None goes back to the host, from a less privileged namespace.
	return syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_SHARED, "")
}

// restrictMounts sets an attribute of a mount, and of all mounts below it.
func restrictMounts(dir string, attribute uint64) error {
	if err := unix.MountSetattr(unix.AT_FDCWD, dir, unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attribute}); err != nil {
		return fmt.Errorf("restricting the mounts under %s: %w", dir, err)
	}
	return nil
}
