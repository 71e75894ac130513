package cli

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"syscall"
)

// stopCredentialPlugins sends SIGTERM to the exec plugins that plumb started and that still run. The process must then exit.
//
// A plugin inherits stderr. If that is a pipe, a plugin that hangs would keep the reader waiting after plumb has exited.
// client-go does not expose the process, so it is found in /proc.
func stopCredentialPlugins() {
	// In the /proc of another PID namespace, the numbers would name other processes.
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return
	}
	// Requests that are queued behind a plugin would start it again. No process can be started while this lock is held.
	syscall.ForkLock.RLock()
	processes := readProcessTree()
	for _, pid := range processes[os.Getpid()] {
		// A shell's process substitutions are plumb's children too. Only a plugin gets this variable.
		environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
		if !bytes.Contains(environment, []byte("KUBERNETES_EXEC_INFO=")) {
			continue
		}
		if isTerminal(os.Stderr) {
			// The plugin's children may include the user's browser.
			_ = syscall.Kill(pid, syscall.SIGTERM)
		} else {
			processes.terminateWithDescendants(pid)
		}
	}
}

// processTree maps a process ID to those of its children.
type processTree map[int][]int

var parentLine = regexp.MustCompile(`(?m)^PPid:\s*(\d+)$`)

func readProcessTree() processTree {
	tree := processTree{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		status, _ := os.ReadFile("/proc/" + entry.Name() + "/status")
		if match := parentLine.FindSubmatch(status); match != nil {
			parent, _ := strconv.Atoi(string(match[1]))
			tree[parent] = append(tree[parent], pid)
		}
	}
	return tree
}

func (t processTree) terminateWithDescendants(pid int) {
	_ = syscall.Kill(pid, syscall.SIGTERM)
	for _, child := range t[pid] {
		t.terminateWithDescendants(child)
	}
}
