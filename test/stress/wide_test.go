//go:build stress

package stress

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"slices"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

var replicas = flag.Int("replicas", 5000, "how many endpoints the widest Service has")

// This file is the last by name, since the test leaves its pods behind: deleting them is slow.
func TestOneServiceWithThousandsOfEndpoints(t *testing.T) {
	ctx, app := t.Context(), newApp("wide", lab.Validating)
	for len(app.Replicas) < *replicas {
		app.AddReplica()
	}
	// A short timeout has the least room for plumb's own delays.
	app.Webhooks[0].TimeoutSeconds = new(int32(2))
	untrusted, stopped, firewalled := app.Replicas[1], app.Replicas[*replicas/2], app.Replicas[*replicas-1]
	untrusted.SetCertificate(lab.NewCA("other").Issue(lab.For(app.Host())))
	stopped.Stopped, firewalled.Firewalled = true, true
	app.Ingress.Spec.Rules[0].HTTP.Paths[0].Backend.Service.Port = networkingv1.ServiceBackendPort{Name: "https"}
	app.Extra = append(app.Extra, app.IngressClass, app.ReferrerOf(lab.Ingress))
	must(t, app.CreateNamespace(ctx))
	each(t, app.Replicas, (*lab.Replica).Create)
	for _, step := range []func(context.Context) error{app.CreateService, app.AwaitEndpoints, app.CreateExtra, app.CreateReferrer} {
		must(t, step(ctx))
	}

	t.Run("behind a webhook", func(t *testing.T) {
		report := plumb(t, cluster.Kubeconfig, "why", argumentFor(app)).report(1)
		got, want := report.Results[0], []string{untrusted.Pod.Name, stopped.Pod.Name, firewalled.Pod.Name}
		slices.Sort(want)
		right := got.Verdict == finding.Degraded && slices.Equal(got.FailingReplicas, want)
		if !right || len(got.Message) > longestMessage || len(report.Summary.Notes) > 0 {
			t.Errorf("%s, with %d failing replicas: %.2000s\nnotes: %.2000q",
				got.Verdict, len(got.FailingReplicas), got.Message, report.Summary.Notes)
		}
		passed := slices.DeleteFunc(got.Trace.Replicas, func(r finding.Replica) bool {
			return len(r.Hops) == 0 || slices.ContainsFunc(r.Hops, func(hop finding.Hop) bool { return hop.State != finding.Passed })
		})
		reviewed := slices.DeleteFunc(slices.Clone(app.Replicas), func(r *lab.Replica) bool {
			return !slices.ContainsFunc(r.Requests(), func(request lab.Request) bool { return bytes.Contains(request.Body, []byte("plumb-probe")) })
		})
		if len(passed) != *replicas-len(want) || len(reviewed) < len(passed) {
			t.Errorf("of %d replicas, %d passed every hop and %d got a review", *replicas, len(passed), len(reviewed))
		}
	})

	t.Run("behind an Ingress", func(t *testing.T) {
		for _, command := range []string{"check", "wait", "why"} {
			faults{}.expect(t, plumb(t, cluster.Kubeconfig, command, "ingress/"+app.Name, "-n", app.Name).report(0))
		}
		gone := faults{app.Name: finding.ServiceNotFound, app.Domain(): finding.ServiceNotFound}
		gone.expect(t, plumb(t, cluster.Kubeconfig, "impact", "service/"+app.Name, "-n", app.Name).report(1))
	})

	t.Run("none of them with the port", func(t *testing.T) {
		must(t, cluster.Patch(ctx, app.Service, json.RawMessage(`{"spec":{"ports":[{"name":"https","port":443,"targetPort":"absent"}]}}`)))
		must(t, lab.Eventually(ctx, func(context.Context) error {
			if plumb(t, cluster.Kubeconfig, "check", "ingress", "-n", app.Name).Finish().ExitCode != 1 {
				return errors.New("the endpoints are still there")
			}
			return nil
		}))
		portless := faults{app.Name: finding.TargetPortNotFound, app.Domain(): finding.TargetPortNotFound}
		portless.expect(t, plumb(t, cluster.Kubeconfig, "why", "service/"+app.Name, "-n", app.Name).report(1))
	})
}
