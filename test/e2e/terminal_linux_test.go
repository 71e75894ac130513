package e2e

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// onTerminal returns what a terminal receives from plumb's stdout and stderr.
func onTerminal(t *testing.T, environment []string, args ...string) string {
	t.Helper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	defer screen.Close()
	must(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	must(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)

	cmd := cluster.Laptop(t.Context(), plumbBinary, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, environment...), terminal, terminal
	must(t, cmd.Start())
	must(t, terminal.Close())
	shown, _ := io.ReadAll(screen) // Linux ends it with an error, once plumb has exited.
	must(t, cmd.Wait())
	return string(shown)
}

func TestColourAndProgressOnATerminal(t *testing.T) {
	const green, progress = "\x1b[32", "reading the cluster"
	for environment, want := range map[string]struct{ colour, progress bool }{
		"TERM=xterm NO_COLOR=":  {true, true},
		"TERM=xterm NO_COLOR=1": {false, true},
		"TERM=dumb NO_COLOR=":   {false, false},
	} {
		shown := onTerminal(t, strings.Fields(environment), "check", "apiservice/v1.")
		if !strings.Contains(shown, "All healthy") || strings.Contains(shown, green) != want.colour || strings.Contains(shown, progress) != want.progress {
			t.Errorf("%s: want %+v, got %q", environment, want, shown)
		}
	}
}
