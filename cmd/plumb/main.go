// Command plumb finds out why nothing answers behind a Kubernetes Service. Installed as kubectl-plumb, it is a kubectl plugin.
package main

import (
	"os"

	"github.com/kubeplumb/plumb/internal/cli"
)

func main() { os.Exit(cli.Main()) }
