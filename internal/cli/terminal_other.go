//go:build !windows

package cli

import "os"

const endOfInput = "Ctrl-D"

func enableEscapes(*os.File) bool { return true }
