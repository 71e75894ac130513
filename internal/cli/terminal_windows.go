package cli

import (
	"os"

	"golang.org/x/sys/windows"
)

const endOfInput = "Ctrl-Z and Enter"

// enableEscapes reports whether the console acts on escape sequences, which it does only when asked.
func enableEscapes(file *os.File) bool {
	console := windows.Handle(file.Fd())
	var mode uint32
	return windows.GetConsoleMode(console, &mode) == nil &&
		windows.SetConsoleMode(console, mode|windows.ENABLE_PROCESSED_OUTPUT|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
