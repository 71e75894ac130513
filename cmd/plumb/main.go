// Command plumb finds out why nothing answers behind a Kubernetes Service. Installed as kubectl-plumb, it is a kubectl plugin.
package main

import (
	"os"
	"runtime/debug"

	"github.com/kubeplumb/plumb/internal/cli"
)

// gcPercent trades a little time for memory: most of what is decoded is dropped at once.
const gcPercent = 60

func main() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	os.Exit(cli.Main())
}
