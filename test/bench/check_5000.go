package main

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/kubeplumb/plumb"
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/test/bench/fleet"
)

func init() {
	register("check-5000-large-namespaces", "5,000 apps in 10 namespaces", checkLarge(10))
	register("check-5000-small-namespaces", "5,000 apps in 1,000 namespaces", checkLarge(1000))
}

func checkLarge(namespaces int) func(context.Context, *bench) error {
	return func(ctx context.Context, b *bench) error {
		apps, err := b.load(ctx, 5000, namespaces)
		if err != nil {
			return err
		}
		healthy := b.checkObjects("plumb check -A --probe=none -o json", 0, apps.Verify)
		if err := b.raceKubectl(ctx, 5, apps, b.kubectlGet(apps), healthy, memoryTarget, b.checkAsText(apps, 0), b.checkAsYAML(apps), b.checkByLibrary(apps)); err != nil {
			return err
		}

		b.progress("breaking half of them")
		if err := apps.BreakHalf(ctx); err != nil {
			return err
		}
		broken, asText := b.checkObjects("plumb check -A --probe=none -o json, half broken", 1, apps.Verify), b.checkAsText(apps, 1)
		asText.label += ", half broken"
		subjects := []*subject{broken, asText}
		for _, format := range []string{"yaml", "html", "sarif", "junit", "github"} {
			subjects = append(subjects, b.checkAs(format, apps))
		}
		if err := b.measure(ctx, 5, subjects...); err != nil {
			return err
		}
		atMost("half broken, slower than none", broken.wall()/healthy.wall(), 3, times)
		return nil
	}
}

// raceKubectl times a check in turns with kubectl, the bare download and any others.
func (b *bench) raceKubectl(ctx context.Context, turns int, apps *fleet.Fleet, kubectl, check *subject, memory float64, others ...*subject) error {
	plain, gzipped := b.download("identity", apps, ingresses), b.download("gzip", apps, ingresses)
	if err := b.measure(ctx, turns, append([]*subject{kubectl, check, plain, gzipped}, others...)...); err != nil {
		return err
	}
	atLeast("faster than kubectl", kubectl.wall()/check.wall(), 8, times)
	atMost("slower than the faster download", check.wall()/min(plain.wall(), gzipped.wall()), 3, times)
	atMost("peak memory", check.peak(), memory, mebibytes)
	return nil
}

// checkAsText expects the name of each fault, and of none where there is none.
func (b *bench) checkAsText(apps *fleet.Fleet, exitCode int) *subject {
	return b.process("plumb check -A --probe=none", command{
		program: b.built("plumb"), args: []string{"check", "-A", noProbes}, exitCode: exitCode,
		verify: func(stdout []byte) error {
			named := map[finding.Reason]bool{"": true}
			for i := range apps.Apps {
				if fault := apps.Fault(i); !named[fault] {
					if named[fault] = bytes.Contains(stdout, []byte(fault)); !named[fault] {
						return fmt.Errorf("the report does not name %s", fault)
					}
				}
			}
			if lines := bytes.Count(stdout, []byte("\n")); len(named) == 1 && lines != 2 {
				return fmt.Errorf("a healthy cluster took %d lines:\n%.2000s", lines, stdout)
			}
			return nil
		},
	})
}

// checkAs expects a format to name each broken app.
func (b *bench) checkAs(format string, apps *fleet.Fleet) *subject {
	return b.process("plumb check -A --probe=none -o "+format+", half broken", command{
		program: b.built("plumb"), args: []string{"check", "-A", noProbes, "-o", format}, exitCode: 1,
		verify: func(stdout []byte) error {
			named := sets.New(appName.FindAllString(string(stdout), -1)...)
			for i := range apps.Apps {
				if apps.Fault(i) != "" && !named.Has(fleet.Name(i)) {
					return fmt.Errorf("the report does not name %s", fleet.Name(i))
				}
			}
			return nil
		},
	})
}

var appName = regexp.MustCompile(`app-\d{5}`)

func (b *bench) checkAsYAML(apps *fleet.Fleet) *subject {
	return b.process("plumb check -A --probe=none -o yaml", command{
		program: b.built("plumb"), args: []string{"check", "-A", noProbes, "-o", "yaml"},
		verify: func(stdout []byte) error {
			var report finding.Report
			if err := yaml.Unmarshal(stdout, &report); err != nil {
				return err
			}
			return apps.Verify(&report)
		},
	})
}

func (b *bench) checkByLibrary(apps *fleet.Fleet) *subject {
	return &subject{label: "plumb.Check, in a running process", run: func(ctx context.Context) (cost, error) {
		began := time.Now()
		report, err := plumb.Check(ctx, b.Config(), plumb.Options{AllNamespaces: true, Probe: plumb.ProbeNone})
		spent := cost{wall: time.Since(began)}
		if err != nil {
			return spent, err
		}
		return spent, apps.Verify(report)
	}}
}
