// Package controller runs plumb's controllers in one process.
//
// A dead webhook can reject lease renewals, just when its fault must be told.
// So the process outlives its lease: one manager runs for as long as the
// process does and never writes, and another is made for each term as leader.
package controller

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// Controller is one of the jobs that --controllers names. Any field may be nil.
type Controller struct {
	// AddToScheme adds its kinds to those of client-go, APIService and plumb's own.
	AddToScheme func(*runtime.Scheme) error
	// Cache narrows or trims what the leader's manager caches.
	Cache func(*cache.Options)
	// OnEveryReplica is called once, at the start. It checks flags, registers
	// metrics and adds what runs without the lease, none of which may write.
	OnEveryReplica func(context.Context, *Replica) error
	// OnLeader adds reconcilers. It is called anew, with a new manager, before
	// each campaign for the lease; what it adds starts when that is won.
	OnLeader func(context.Context, manager.Manager) error
	// CleanUp takes away what would mislead or hang once the controller is uninstalled.
	CleanUp func(context.Context, client.Client) error
	// DryRun prints what the controller would do, in place of running it.
	DryRun func(context.Context, *rest.Config) error
}

// Replica is what runs whether or not this process leads.
type Replica struct {
	manager.Manager
	Options Options
}
