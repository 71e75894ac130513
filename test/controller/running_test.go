package controller

import (
	"encoding/json"
	"strings"
	"sync"
	"testing"
)

// TestRunning shares one controller among stories that disturb no other. They mostly wait, so all run at once.
func TestRunning(t *testing.T) {
	isolate(t)
	p := startPod(t, release)
	stories := map[string]func(*testing.T, *process){
		"serving reasons": servingReasons, "serving without object changes": servingWithoutObjectChanges,
		"serving agrees with Available": servingAgrees,
		"webhook reasons":               webhookReasons, "webhook that fails open": webhookFailsOpen, "webhook probes": webhookProbes,
		"ingresses":     ingressSummary,
		"set lifecycle": setLifecycle, "set drift": setDrift, "set states": setStates, "set conflicts": setConflicts,
		"set discovery": setDiscovery, "set validation": setValidation,
	}
	var running sync.WaitGroup
	for name, story := range stories {
		running.Go(func() { t.Run(name, func(t *testing.T) { story(t, p) }) })
	}
	running.Wait()

	must(t, p.Stop())
	for line := range strings.Lines(p.Stderr()) {
		if !json.Valid([]byte(line)) || strings.Contains(line, "forbidden") {
			t.Errorf("in the log: %s", line)
		}
	}
}
