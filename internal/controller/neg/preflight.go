package neg

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/utils/ptr"

	"github.com/kubeplumb/plumb/internal/sleep"
)

// +kubebuilder:rbac:roleName=neg-kube-system,groups=coordination.k8s.io,resources=leases,resourceNames=ingress-gce-lock;ingress-gce-neg-lock,verbs=get

var upstreamLeases = []string{"ingress-gce-lock", "ingress-gce-neg-lock"}

// ErrGKE is the one error from Preflight that is permanent.
var ErrGKE = errors.New("this is a GKE cluster, where Google's own controller keeps the NEGs")

const leasePoll = 2 * time.Second

// Preflight fails if another NEG controller might be acting on the same annotations.
func (c *Controller) Preflight(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	var release version.Info
	body, err := c.kube.Discovery().RESTClient().Get().AbsPath("/version").Do(ctx).Raw()
	if err == nil {
		err = json.Unmarshal(body, &release)
	}
	if err != nil {
		return fmt.Errorf("cannot tell whether this is GKE: %w", err)
	}
	if strings.Contains(release.GitVersion, "-gke") {
		return fmt.Errorf("%w: its version is %s", ErrGKE, release.GitVersion)
	}
	const poolLabel = "cloud.google.com/gke-nodepool"
	nodes, err := c.kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: poolLabel, Limit: 1})
	if err != nil {
		return fmt.Errorf("cannot tell whether this is GKE: %w", err)
	}
	if len(nodes.Items) > 0 {
		return fmt.Errorf("%w: node %s has the label %s", ErrGKE, nodes.Items[0].Name, poolLabel)
	}
	_, err = c.checkLeases(ctx)
	return err
}

// checkLeases fails if one of ingress-gce's Leases is held or unreadable. running is set only for one that is held.
func (c *Controller) checkLeases(ctx context.Context) (running bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for _, name := range upstreamLeases {
		lease, err := c.kube.CoordinationV1().Leases(metav1.NamespaceSystem).Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return false, fmt.Errorf("ingress-gce may be running: its Lease kube-system/%s is unreadable: %w", name, err)
		}
		renewed := cmp.Or(lease.Spec.RenewTime, lease.Spec.AcquireTime, &metav1.MicroTime{Time: lease.CreationTimestamp.Time})
		duration := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 15)) * time.Second
		if time.Since(renewed.Time) < duration {
			holder := ptr.Deref(lease.Spec.HolderIdentity, "")
			return true, fmt.Errorf("ingress-gce is running: its Lease kube-system/%s is fresh, held by %q", name, holder)
		}
	}
	return false, nil
}

// awaitPreflight repeats Preflight until it passes, or fails for good.
func (c *Controller) awaitPreflight(ctx context.Context) error {
	var reporter preflightReporter
	for {
		err := c.Preflight(ctx)
		reporter.report(ctx, err)
		if err == nil || errors.Is(err, ErrGKE) {
			return err
		}
		if !sleep.For(ctx, leasePoll) {
			return ctx.Err()
		}
	}
}

// pauseForIngressGCE pauses every write while ingress-gce is, or may be, running.
func (r *run) pauseForIngressGCE(ctx context.Context) {
	var reporter preflightReporter
	var hasRun bool
	every(ctx, leasePoll, func(ctx context.Context) {
		running, err := r.checkLeases(ctx)
		reporter.report(ctx, err)
		if running {
			hasRun = true
		}
		if hasRun && err == nil {
			// It may have changed any NEG.
			hasRun = false
			r.manager.rereadAll()
		}
		r.manager.setPaused(err != nil)
	})
}

// preflightReporter logs when the outcome of the check changes, and keeps the metric current.
type preflightReporter struct{ lastError string }

func (p *preflightReporter) report(ctx context.Context, err error) {
	log := logr.FromContextOrDiscard(ctx)
	switch {
	case ctx.Err() != nil:
	case err == nil && p.lastError != "":
		p.lastError = ""
		log.Info("The NEG controller may run again")
	case err != nil && err.Error() != p.lastError:
		p.lastError = err.Error()
		log.Error(err, "The NEG controller refuses to run")
	}
	if p.lastError == "" {
		refusing.Set(0)
	} else {
		refusing.Set(1)
	}
}
