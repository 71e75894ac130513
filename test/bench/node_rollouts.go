package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab/web"
	"github.com/kubeplumb/plumb/internal/sleep"
)

func init() {
	registerOnRealNode("node-rollouts", "500 checks of a site with three replicas, during one rollout after another", checkDuringRollouts)
}

func checkDuringRollouts(ctx context.Context, b *bench) error {
	const checks = 500
	traefik, err := b.installTraefik(ctx)
	if err != nil {
		return err
	}
	site := traefik.NewSite("shop", "-drain=5s")
	site.Deployment.Spec.Replicas = new(int32(3))
	if err := site.Install(ctx); err != nil {
		return err
	}
	if err := traefik.Await(ctx, site.URL("/"), http.StatusOK); err != nil {
		return err
	}

	b.progress("checking %d times", checks)
	var rollouts, requests, failedRequests int
	checking, stop := context.WithCancel(ctx)
	defer stop()
	var group errgroup.Group
	group.Go(func() (err error) {
		rollouts, err = b.keepRollingOut(checking, site)
		return err
	})
	group.Go(func() error {
		requests, failedRequests = keepRequesting(checking, traefik.Visitor(), site.URL("/"))
		return nil
	})
	var alarms, unverified int
	group.Go(func() (err error) {
		defer stop()
		alarms, unverified, err = b.checkRepeatedly(ctx, checks, site.Name)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	note("rollouts", count.of(float64(rollouts)))
	note("a visitor's requests that failed meanwhile", fmt.Sprintf("%d of %d", failedRequests, requests))
	atMost("checks with an alarm", float64(alarms), 0, count)
	note("checks with an Unverified result", count.of(float64(unverified)))
	return nil
}

// keepRollingOut replaces a site's pods until ctx ends, and returns how often it did.
func (b *bench) keepRollingOut(ctx context.Context, site *web.Site) (int, error) {
	for done := 0; ; done++ {
		var template corev1.PodTemplateSpec
		template.Annotations = map[string]string{"example.com/release": fmt.Sprint(done)}
		template.Spec = site.Deployment.Spec.Template.Spec
		err := b.Patch(ctx, site.Deployment, map[string]map[string]corev1.PodTemplateSpec{"spec": {"template": template}})
		if err == nil {
			err = b.AwaitRollouts(ctx, site.Name)
		}
		if ctx.Err() != nil {
			return done, nil
		}
		if err != nil {
			return done, err
		}
	}
}

// keepRequesting shows whether the rollouts are healthy. It runs until ctx ends.
func keepRequesting(ctx context.Context, visitor web.Visitor, url string) (sent, failed int) {
	for sleep.For(ctx, 50*time.Millisecond) {
		sent++
		if err := requestFromEach(context.WithoutCancel(ctx), []web.Visitor{visitor}, url); err != nil {
			failed++
			fmt.Fprintln(os.Stderr, "a visitor:", err)
		}
	}
	return sent, failed
}

// checkRepeatedly counts the checks with a result that is AtRisk or worse, and those with an Unverified one.
func (b *bench) checkRepeatedly(ctx context.Context, checks int, namespace string) (alarms, unverified int, _ error) {
	for i := range checks {
		// An alarm makes the command fail, and is counted from its report.
		stdout, exit := b.Laptop(ctx, b.built("plumb"), "check", "-n", namespace, "-o", "json").Output()
		var report finding.Report
		if err := json.Unmarshal(stdout, &report); err != nil || len(report.Results) == 0 {
			return 0, 0, fmt.Errorf("check %d gave no results: %q: %w", i, stdout, errors.Join(exit, err))
		}
		for _, r := range slices.DeleteFunc(report.Results, func(r finding.Result) bool { return r.Verdict == finding.Healthy }) {
			fmt.Fprintf(os.Stderr, "check %d: %s %s: %s\n", i, r.Verdict, r.Reason, r.Message)
		}
		alarms += min(1, report.Summary.AtRisk+report.Summary.Degraded+report.Summary.Broken)
		unverified += min(1, report.Summary.Unverified)
	}
	return alarms, unverified, nil
}
