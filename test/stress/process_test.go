//go:build stress

package stress

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/sleep"
)

// A process that passes one of these is killed, and fails its test.
const (
	maxMiB         = 512
	maxDescriptors = 2500
	maxTime        = 10 * time.Minute
)

// process is a run of plumb or its controller.
type process struct {
	t     *testing.T
	cmd   *exec.Cmd
	dir   string
	stop  context.CancelFunc
	ended chan struct{}
}

func start(t *testing.T, command, kubeconfig string, args ...string) *process {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	p := &process{t: t, cmd: exec.CommandContext(ctx, lab.Command(command), args...), dir: t.TempDir(), stop: stop, ended: make(chan struct{})}
	p.cmd.Env = []string{"KUBECONFIG=" + kubeconfig}
	for name, stream := range map[string]*io.Writer{"stdout": &p.cmd.Stdout, "stderr": &p.cmd.Stderr} {
		file, err := os.Create(filepath.Join(p.dir, name))
		must(t, err)
		defer file.Close()
		*stream = file
	}
	must(t, p.cmd.Start())
	go func() {
		defer close(p.ended)
		var police sync.WaitGroup
		police.Go(func() { p.police(ctx) })
		_ = p.cmd.Wait()
		stop()
		police.Wait()
	}()
	t.Cleanup(func() { <-p.ended })
	return p
}

// police reads the kernel's figures, since the usage that a child returns starts at its parent's peak.
func (p *process) police(ctx context.Context) {
	proc, started := fmt.Sprintf("/proc/%d/", p.cmd.Process.Pid), time.Now()
	var kiB, descriptors int
	for sleep.For(ctx, 50*time.Millisecond) {
		status, _ := os.ReadFile(proc + "status")
		if _, peak, found := strings.Cut(string(status), "VmHWM:"); found {
			_, _ = fmt.Sscan(peak, &kiB)
		}
		open, _ := os.ReadDir(proc + "fd")
		if descriptors = max(descriptors, len(open)); kiB>>10 > maxMiB || descriptors > maxDescriptors || time.Since(started) > maxTime {
			p.t.Error("a cap was passed")
			p.stop()
		}
	}
	p.t.Logf("%.60s: %.1f s, %d MiB, %d descriptors", strings.Join(p.cmd.Args[1:], " "), time.Since(started).Seconds(), kiB>>10, descriptors)
}

func (p *process) output(stream string) string {
	text, _ := os.ReadFile(filepath.Join(p.dir, stream))
	return string(text)
}

// awaitTold returns when the process has written the words to stderr.
func (p *process) awaitTold(words string) {
	p.t.Helper()
	must(p.t, lab.Eventually(p.t.Context(), func(context.Context) error {
		if told := p.output("stderr"); !strings.Contains(told, words) {
			return fmt.Errorf("%q is not in: %.3000s", words, told)
		}
		return nil
	}))
}

func (p *process) exitCode() int {
	<-p.ended
	return p.cmd.ProcessState.ExitCode()
}

// plumb starts a command whose report is JSON.
func plumb(t *testing.T, kubeconfig string, args ...string) *process {
	t.Helper()
	return start(t, "plumb", kubeconfig, append(args, "-o", "json")...)
}

func (p *process) report(wantCode int) *finding.Report {
	p.t.Helper()
	code, report := p.exitCode(), &finding.Report{}
	if err := json.Unmarshal([]byte(p.output("stdout")), report); err != nil {
		p.t.Fatalf("%s: exit %d and no report (%v): %.3000s", p.cmd.Args[1:], code, err, p.output("stderr"))
	}
	if code != wantCode {
		p.t.Errorf("%s: exit %d, want %d: %.3000s", p.cmd.Args[1:], code, wantCode, p.output("stderr"))
	}
	return report
}

// expectUnable waits for exit 2, no report, and one short line with the words.
func (p *process) expectUnable(words string) {
	p.t.Helper()
	code, told := p.exitCode(), p.output("stderr")
	if code != 2 || p.output("stdout") != "" || strings.Count(told, "\n") != 1 || len(told) > longestMessage || !strings.Contains(told, words) {
		p.t.Errorf("%s: want exit 2 and one line with %q, got exit %d: %.2000s%.2000s", p.cmd.Args[1:], words, code, told, p.output("stdout"))
	}
}

// controller is a running health controller.
type controller struct {
	*process
	metrics string
}

var controllers atomic.Int32

func startController(t *testing.T, kubeconfig string) controller {
	t.Helper()
	address := fmt.Sprintf("127.0.0.1:%d", 20000+controllers.Add(1))
	return controller{start(t, "plumb-controller", kubeconfig, "--metrics-bind-address="+address, "--health-probe-bind-address=0"), "http://" + address + "/metrics"}
}

// await returns when the series that start with a name and hold the words add up to want.
func (c controller) await(want int, name, words string) {
	c.t.Helper()
	try := func() error {
		response, err := http.Get(c.metrics)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		sum, series := 0, 0
		for line := range strings.Lines(string(page)) {
			if strings.HasPrefix(line, name) && strings.Contains(line, words) {
				value, _ := strconv.Atoi(strings.TrimSpace(line[strings.LastIndex(line, " "):]))
				sum, series = sum+value, series+1
			}
		}
		if sum != want || series == 0 {
			err = errors.Join(err, fmt.Errorf("%d series of %s with %q add up to %d, not %d", series, name, words, sum, want))
		}
		return err
	}
	// The cap on the controller's time ends this.
	for err := try(); err != nil; err = try() {
		select {
		case <-c.ended:
			c.t.Fatalf("%v\n%.5000s", err, c.output("stderr"))
		case <-time.After(250 * time.Millisecond):
		}
	}
}

// expectAlarms wants the controller never to have logged a fault of any other object. The reason may change on the way to a repair.
func (c controller) expectAlarms(want faults) {
	c.t.Helper()
	for line := range strings.Lines(c.output("stderr")) {
		var entry struct {
			Msg string
			finding.Result
		}
		if _ = json.Unmarshal([]byte(line), &entry); entry.Msg == "Fault" && want[nameOf(entry.Result)] == "" {
			c.t.Fatalf("a false alarm: %s", line)
		}
	}
}
