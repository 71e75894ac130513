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

// ErrGKE is the one refusal that waiting cannot end.
var ErrGKE = errors.New("this is a GKE cluster, where Google's own controller keeps the NEGs")

const leasePoll = 2 * time.Second

// Clearance says why the controller may not run, if another might be acting on the same annotations.
func (c *Controller) Clearance(ctx context.Context) error {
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
	_, err = c.leasesFree(ctx)
	return err
}

// leasesFree also reports whether ingress-gce was seen running, which a Lease that is only unreadable does not show.
func (c *Controller) leasesFree(ctx context.Context) (running bool, err error) {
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
		if time.Since(renewed.Time) < time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 15))*time.Second {
			return true, fmt.Errorf("ingress-gce is running: its Lease kube-system/%s is fresh, held by %q", name, ptr.Deref(lease.Spec.HolderIdentity, ""))
		}
	}
	return false, nil
}

func (c *Controller) awaitClearance(ctx context.Context) error {
	var last refusal
	for {
		err := c.Clearance(ctx)
		if last.note(ctx, err); err == nil || errors.Is(err, ErrGKE) {
			return err
		}
		if !sleep.For(ctx, leasePoll) {
			return ctx.Err()
		}
	}
}

// watchUpstream holds back every write while ingress-gce is, or may be, at work.
func (r *run) watchUpstream(ctx context.Context) {
	var last refusal
	var ran bool
	every(ctx, leasePoll, func(ctx context.Context) {
		running, err := r.leasesFree(ctx)
		last.note(ctx, err)
		if ran = ran || running; ran && err == nil {
			ran = false
			r.fleet.rereadAll()
		}
		r.fleet.pause(err != nil)
	})
}

// refusal logs changes only.
type refusal struct{ message string }

func (r *refusal) note(ctx context.Context, err error) {
	log := logr.FromContextOrDiscard(ctx)
	switch {
	case ctx.Err() != nil:
	case err == nil && r.message != "":
		r.message = ""
		log.Info("The NEG controller may run again")
	case err != nil && err.Error() != r.message:
		r.message = err.Error()
		log.Error(err, "The NEG controller refuses to run")
	}
	if refusing.Set(0); r.message != "" {
		refusing.Set(1)
	}
}
