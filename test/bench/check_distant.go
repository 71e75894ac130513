package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/test/bench/fleet"
)

func init() {
	register("check-distant", "30 webhooks, 5 APIServices, 3 converted CRDs and 200 apps, 100 ms away", checkDistant)
}

const (
	roundTrip = 100 * time.Millisecond
	// distantTarget is in milliseconds.
	distantTarget = 2500
)

func checkDistant(ctx context.Context, b *bench) error {
	apps, err := b.load(ctx, 200, 20)
	if err != nil {
		return err
	}
	b.progress("installing operators")
	if err := errors.Join(b.installGatewayAPI(ctx), b.installOperators(ctx)); err != nil {
		return err
	}
	user, err := b.Distant(ctx, roundTrip)
	if err != nil {
		return err
	}
	verify := func(report *finding.Report) error { return errors.Join(apps.Verify(report), fullEvidence(report)) }
	for exitCode, state := range []string{"healthy", "half of the apps broken"} {
		if exitCode == 1 {
			if err := apps.BreakHalf(ctx); err != nil {
				return err
			}
		}
		near := b.check("plumb check -A -o json, near, "+state, exitCode, verify)
		far := b.plumb("plumb check -A -o json, far, "+state, exitCode, verify, "check", "-A", "--kubeconfig", user.Kubeconfig)
		if err := b.measure(ctx, 5, near, far); err != nil {
			return err
		}
		note("round trips in a row", count.of((far.wall()-near.wall())/inMilliseconds(roundTrip)))
		atMost("far, "+state, far.wall(), distantTarget, milliseconds)
	}
	afar := func(args ...string) *subject {
		return b.plumb(fmt.Sprintf("plumb %s %s, far", args[0], args[1]), 0, fullEvidence, append(args, "--kubeconfig", user.Kubeconfig)...)
	}
	hook := "validatingwebhookconfiguration/operator-0"
	impact := b.plumb("plumb impact service, far", 1, exactly(1, "Ingress", finding.Broken, finding.ServiceNotFound),
		"impact", "service/"+fleet.Name(0), "-n", apps.Namespace(0), "--kubeconfig", user.Kubeconfig)
	return b.measure(ctx, 3, afar("wait", hook), afar("why", hook), impact)
}

// fullEvidence verifies that distance cost no evidence: only a webhook that fails open stops short of end to end.
func fullEvidence(report *finding.Report) error {
	called := 0
	for _, result := range report.Results {
		if result.Kind == "Ingress" || result.Target == nil {
			continue
		}
		called++
		if result.Evidence != finding.EndToEnd && (result.Evidence != finding.Probe || result.Subject != "open."+result.Name+".example.com") {
			return fmt.Errorf("%s %s has only the evidence %s: %v", result.Name, result.Subject, result.Evidence, report.Summary)
		}
	}
	if called == 0 {
		return errors.New("the report has no webhook")
	}
	return nil
}

func (b *bench) installGatewayAPI(ctx context.Context) error {
	crds, err := lab.GatewayCRDs(ctx, "standard", "gatewayclasses", "gateways", "httproutes", "grpcroutes", "referencegrants")
	if err != nil {
		return err
	}
	return b.InstallCRDs(ctx, crds...)
}

// installOperators gives each backend two replicas. An operator has a CRD, and three webhooks:
// one on creates of a built-in kind, one on its own kind, and one on pods that fails open.
func (b *bench) installOperators(ctx context.Context) error {
	var apps []*lab.App
	for i := range 10 {
		app := b.NewApp(fmt.Sprint("operator-", i), []lab.Kind{lab.Validating, lab.Mutating}[i%2])
		own, open := *app.Webhooks[0].DeepCopy(), *app.Webhooks[0].DeepCopy()
		own.Name, own.Rules[0].APIGroups, own.Rules[0].Resources = "own."+own.Name, []string{app.Domain()}, []string{"widgets"}
		open.Name, open.Rules[0].Resources, open.FailurePolicy = "open."+open.Name, []string{"pods"}, new(registrationv1.Ignore)
		app.Webhooks = append(app.Webhooks, own, open)
		app.CRD.Spec.Conversion = nil
		app.Extra = append(app.Extra, app.CRD)
		apps = append(apps, app)
	}
	for i := range 5 {
		apps = append(apps, b.NewApp(fmt.Sprint("api-", i), lab.APIService))
	}
	for i := range 3 {
		apps = append(apps, b.NewApp(fmt.Sprint("converter-", i), lab.Conversion))
	}
	for _, app := range apps {
		app.AddReplica()
		if err := app.Install(ctx); err != nil {
			return err
		}
	}
	for _, app := range apps {
		if err := lab.Eventually(ctx, app.Call); err != nil {
			return err
		}
	}
	return nil
}
