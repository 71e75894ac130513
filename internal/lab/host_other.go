//go:build !linux

package lab

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
)

var errNeedsLinux = errors.New("it needs Linux namespaces and nftables, and this is " + runtime.GOOS +
	": run it in a Linux virtual machine or a privileged Linux container (see docs/lab.md)")

func runInNodeNamespaces(*exec.Cmd) error  { return errNeedsLinux }
func mountForNode() error                  { return errNeedsLinux }
func runInNamespaces(*exec.Cmd) error      { return errNeedsLinux }
func (*Lab) isolate(context.Context) error { return errNeedsLinux }
func newNetworkNamespace(string) error     { return errNeedsLinux }
func detach(*exec.Cmd)                     {}
func lock(*os.File) error                  { return errNeedsLinux }
