package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/test/bench/fleet"
)

// memoryTarget is in MiB.
const memoryTarget = 75

// noProbes is for a check that is compared with something that only reads objects.
const noProbes = "--probe=none"

func (b *bench) load(ctx context.Context, apps, namespaces int) (*fleet.Fleet, error) {
	b.progress("loading %d apps", apps)
	return fleet.Load(ctx, b.Lab, apps, namespaces)
}

// plumb runs plumb with -o json.
func (b *bench) plumb(label string, exitCode int, verify func(*finding.Report) error, args ...string) *subject {
	return b.process(label, command{
		program: b.built("plumb"), args: append(args, "-o", "json"), exitCode: exitCode,
		verify: func(stdout []byte) error {
			var report finding.Report
			if err := json.Unmarshal(stdout, &report); err != nil {
				return err
			}
			return verify(&report)
		},
	})
}

// check runs plumb check -A -o json.
func (b *bench) check(label string, exitCode int, verify func(*finding.Report) error) *subject {
	return b.plumb(label, exitCode, verify, "check", "-A")
}

// checkObjects runs plumb check -A --probe=none -o json.
func (b *bench) checkObjects(label string, exitCode int, verify func(*finding.Report) error) *subject {
	return b.plumb(label, exitCode, verify, "check", "-A", noProbes)
}

// kubectlGet lists the names of what plumb judges.
func (b *bench) kubectlGet(apps *fleet.Fleet) *subject {
	return b.process("kubectl get ingress,service,endpointslice -A -o name", command{
		program: "kubectl", args: []string{"get", "ingress,service,endpointslice", "-A", "-o", "name"},
		verify: func(stdout []byte) error {
			if names := bytes.Count(stdout, []byte("/app-")); names != 3*apps.Apps {
				return fmt.Errorf("%d names for %d apps", names, apps.Apps)
			}
			return nil
		},
	})
}

// download fetches the Services, their slices and other lists, and does nothing with them.
func (b *bench) download(encoding string, apps *fleet.Fleet, lists ...string) *subject {
	config, args := b.Config(), []string{encoding}
	for _, list := range append(lists, "/api/v1/services", "/apis/discovery.k8s.io/v1/endpointslices") {
		args = append(args, config.Host+list)
	}
	return b.process("the lists, undecoded, "+encoding, command{
		program: b.built("download"), args: args,
		env: []string{"TOKEN=" + config.BearerToken, "CA=" + string(config.CAData)},
		verify: func(stdout []byte) error {
			// Its three UIDs, which do not compress, are the least that an app can take.
			size, err := strconv.Atoi(string(bytes.TrimSpace(stdout)))
			if err == nil && size < 3*16*apps.Apps {
				return fmt.Errorf("only %d bytes for %d apps", size, apps.Apps)
			}
			return err
		},
	})
}

// exactly verifies that a report has so many results of a kind, all with this verdict and reason.
func exactly(want int, kind string, verdict finding.Verdict, reason finding.Reason) func(*finding.Report) error {
	return func(report *finding.Report) error {
		got := 0
		for _, result := range report.Results {
			if result.Kind != kind {
				continue
			}
			if result.Verdict != verdict || result.Reason != reason {
				return fmt.Errorf("%s is %s %s, not %s %s: %s", result.Name, result.Verdict, result.Reason, verdict, reason, result.Message)
			}
			got++
		}
		if got != want {
			return fmt.Errorf("%d results of kind %s, not %d", got, kind, want)
		}
		return nil
	}
}
