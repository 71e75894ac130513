// Package controllers adds plumb's health and APIService controllers to an operator's own controller-runtime manager.
//
// The cluster needs the CRDs in deploy/chart/crds, and the operator needs the rules of the
// ClusterRoles "health" and "apiservices" in deploy/chart/generated/role.yaml, for those that it runs.
// Both controllers act on the whole cluster, so run each in only one operator, and not beside plumb-controller's.
package controllers

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/kubeplumb/plumb/internal/controller"
	"github.com/kubeplumb/plumb/internal/controller/apiservices"
	"github.com/kubeplumb/plumb/internal/controller/health"
)

// Options choose the controllers, and how they probe.
type Options struct {
	// Health keeps the Serving condition of APIServices, ReferenceHealth/cluster, events and metrics.
	Health bool
	// APIServices registers the APIServices of each APIServiceSet.
	APIServices bool

	// ProbeInterval is the longest time between probes of a backend. Zero means a minute.
	ProbeInterval time.Duration
	// PortForward is for a process outside the cluster, which cannot dial pods. It needs the right to create pods/portforward.
	PortForward bool
	// RequestProbes has Health send requests to the apps behind Ingresses and routes. It needs the same right.
	RequestProbes bool
}

// Add adds the controllers to a manager that has not started, their kinds to its scheme, and their metrics to
// controller-runtime's registry. They write only while the manager is the leader, and do not affect its readiness.
//
// Call it once in a process, with the context that the manager will be started with.
func Add(ctx context.Context, mgr manager.Manager, options Options) error {
	chosen, err := options.choose()
	if err != nil {
		return err
	}
	interval := cmp.Or(options.ProbeInterval, time.Minute)
	if interval < time.Second {
		return errors.New("ProbeInterval must be at least 1s")
	}
	shared := controller.Options{Config: mgr.GetConfig(), InPod: !options.PortForward, ProbeInterval: interval}
	shared.RequestProbes = options.RequestProbes
	return controller.AddTo(ctx, mgr, shared, chosen...)
}

// CleanUp removes the conditions, the ReferenceHealth and the finalizers that the controllers leave.
// Call it after they have stopped for good.
func CleanUp(ctx context.Context, config *rest.Config, options Options) error {
	chosen, err := options.choose()
	if err != nil {
		return err
	}
	return controller.CleanUp(ctx, config, chosen...)
}

func (o Options) choose() (chosen []controller.Controller, _ error) {
	if o.Health {
		chosen = append(chosen, health.New())
	}
	if o.APIServices {
		chosen = append(chosen, apiservices.New())
	}
	if len(chosen) == 0 {
		return nil, errors.New("no controller is chosen: set Health or APIServices")
	}
	return chosen, nil
}
