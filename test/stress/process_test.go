//go:build stress

package stress

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
)

// A process that passes one of these is killed, and fails its test.
const (
	maxMiB         = 512
	maxDescriptors = 2500
	maxTime        = 10 * time.Minute
)

// process is a run of plumb or its controller, under the caps.
type process struct {
	*labtest.Process
	t *testing.T
}

func bareCommand(t *testing.T, name, kubeconfig string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), lab.Command(name), args...)
	cmd.Env = []string{"KUBECONFIG=" + kubeconfig}
	return cmd
}

func policed(t *testing.T, started *labtest.Process) *process {
	p := &process{started, t}
	var police sync.WaitGroup
	police.Go(p.police)
	t.Cleanup(police.Wait)
	return p
}

// police reads the kernel's figures, since the usage that a child returns starts at its parent's peak.
func (p *process) police() {
	proc, started := fmt.Sprintf("/proc/%d/", p.Cmd.Process.Pid), time.Now()
	var kiB, descriptors int
	for p.outlasts(50 * time.Millisecond) {
		status, _ := os.ReadFile(proc + "status")
		if _, peak, found := strings.Cut(string(status), "VmHWM:"); found {
			_, _ = fmt.Sscan(peak, &kiB)
		}
		open, _ := os.ReadDir(proc + "fd")
		if descriptors = max(descriptors, len(open)); kiB>>10 > maxMiB || descriptors > maxDescriptors || time.Since(started) > maxTime {
			p.t.Error("a cap was passed")
			_ = p.Cmd.Process.Kill()
			break
		}
	}
	p.t.Logf("%.60s: %.1f s, %d MiB, %d descriptors", strings.Join(p.Cmd.Args[1:], " "), time.Since(started).Seconds(), kiB>>10, descriptors)
}

func (p *process) outlasts(pause time.Duration) bool {
	select {
	case <-p.Ended:
		return false
	case <-time.After(pause):
		return true
	}
}

// plumb starts a command whose report is JSON.
func plumb(t *testing.T, kubeconfig string, args ...string) *process {
	t.Helper()
	return policed(t, labtest.Start(t, bareCommand(t, "plumb", kubeconfig, append(args, "-o", "json")...)))
}

func (p *process) report(wantCode int) *finding.Report {
	p.t.Helper()
	return p.Finish().ExpectExit(p.t, wantCode).Report(p.t)
}

// expectUnable also wants the line to be short.
func (p *process) expectUnable(words string) {
	p.t.Helper()
	result := p.Finish()
	result.ExpectUnable(p.t, words)
	if len(result.Stderr) > longestMessage {
		p.t.Errorf("a message of %d bytes: %s", len(result.Stderr), result)
	}
}

// controller is a running health controller.
type controller struct {
	*process
	served *labtest.Controller
}

func startController(t *testing.T, kubeconfig string) controller {
	t.Helper()
	started := labtest.StartController(t, bareCommand(t, "plumb-controller", kubeconfig))
	return controller{policed(t, started.Process), started}
}

// await returns when the series that start with a name and hold the words add up to want.
func (c controller) await(want int, name, words string) {
	c.t.Helper()
	try := func() error { return c.served.SumIs(c.t.Context(), float64(want), name, words) }
	// The cap on the controller's time ends this.
	for err := try(); err != nil; err = try() {
		if !c.outlasts(250 * time.Millisecond) {
			c.t.Fatal(err)
		}
	}
}

// expectAlarms wants the controller never to have logged any other fault.
func (c controller) expectAlarms(want faults) {
	c.t.Helper()
	for line := range strings.Lines(c.Stderr()) {
		var entry struct {
			Msg string
			finding.Result
		}
		if _ = json.Unmarshal([]byte(line), &entry); entry.Msg == "Fault" && want[nameOf(entry.Result)] != entry.Reason {
			c.t.Fatalf("a false alarm: %s", line)
		}
	}
}
