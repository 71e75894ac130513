// Package controller runs plumb's controllers in one process.
//
// A broken webhook can reject lease renewals, just when it needs to be reported.
// So the process does not exit when it loses the lease. One manager runs for the life
// of the process and never writes. A second one is created for each term as leader.
package controller

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// Controller is one of the controllers that --controllers can turn on. Any field may be nil.
type Controller struct {
	// AddToScheme registers further kinds. The built-in kinds, APIService and plumb's own are always registered.
	AddToScheme func(*runtime.Scheme) error
	// Cache narrows or trims what the leader's manager caches.
	Cache func(*cache.Options)
	// OnEveryReplica is called once, at startup. It checks flags, registers metrics
	// and adds the runnables that need no lease. Those must not write to the cluster.
	OnEveryReplica func(context.Context, *Replica) error
	// OnLeader adds reconcilers. It is called with a new manager before each
	// leader election, and what it adds starts once the lease is acquired.
	OnLeader func(context.Context, manager.Manager) error
	// CleanUp removes the conditions and finalizers that an uninstalled controller would leave behind.
	CleanUp func(context.Context, client.Client) error
	// DryRun prints what the controller would do, in place of running it.
	DryRun func(context.Context, *rest.Config) error
}

// Replica is the manager that runs whether or not this process is the leader.
type Replica struct {
	manager.Manager
	Options Options
}
