package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

// runInNamespaces makes cmd the first process of a PID namespace and ties its
// life to ours. However either ends, the kernel kills all that cmd started.
func runInNamespaces(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		Pdeathsig:   syscall.SIGKILL,
	}
	return runTied(cmd)
}

// runTied runs a command that has a Pdeathsig.
func runTied(cmd *exec.Cmd) error {
	// The parent in Pdeathsig is a thread, which must outlive the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return cmd.Run()
}

// isolate mounts the lab's directory and makes the laptop's network namespace.
func (l *Lab) isolate(context.Context) error {
	if os.Getpid() != 1 {
		return fmt.Errorf("this process runs in another lab, or %s is set by hand", dirEnv)
	}
	if err := syscall.Mount("tmpfs", l.dir, "tmpfs", 0, "mode=0700"); err != nil {
		return fmt.Errorf("mounting %s: %w", l.dir, err)
	}
	// Only ps and the like need a /proc of our own, and some containers forbid one.
	_ = syscall.Mount("proc", "/proc", "proc", 0, "")

	return newNetworkNamespace(l.path(laptopNamespace))
}

// newNetworkNamespace makes one that lasts as long as the lab, with handle as its file.
func newNetworkNamespace(handle string) error {
	if err := os.WriteFile(handle, nil, 0o600); err != nil {
		return err
	}
	done := make(chan error)
	go func() {
		// The thread stays locked, so no other goroutine runs in its namespace.
		runtime.LockOSThread()
		if err := syscall.Unshare(syscall.CLONE_NEWNET); err != nil {
			done <- err
			return
		}
		done <- syscall.Mount("/proc/thread-self/ns/net", handle, "", syscall.MS_BIND, "")
	}()
	if err := <-done; err != nil {
		return fmt.Errorf("making the network namespace %s: %w", handle, err)
	}
	return nil
}

// detach keeps the terminal's Ctrl-C away from cmd.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

// lock blocks until this process alone holds the file. Closing it lets go.
func lock(file *os.File) error { return syscall.Flock(int(file.Fd()), syscall.LOCK_EX) }
