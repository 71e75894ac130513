package controller

import (
	"context"
	"errors"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/controllers"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
)

func TestInAnOperatorsOwnManager(t *testing.T) {
	isolate(t)
	const metrics = "127.0.0.1:19999"
	config := cluster.Config()
	config.QPS, config.Impersonate.UserName = -1, "system:serviceaccount:"+home+":"+release
	mgr, err := manager.New(config, manager.Options{
		Scheme: runtime.NewScheme(), Metrics: metricsserver.Options{BindAddress: metrics},
		LeaderElection: true, LeaderElectionNamespace: home, LeaderElectionID: release, LeaderElectionReleaseOnCancel: true,
	})
	must(t, err)
	// An earlier test's controller may have been killed while it held the lease.
	must(t, cluster.Delete(t.Context(), &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: release}}))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	options := controllers.Options{Health: true, APIServices: true}
	must(t, controllers.Add(ctx, mgr, options))
	stopped := make(chan error, 1)
	go func() { stopped <- mgr.Start(ctx) }()

	app := backend(t, "embedded")
	set := newSet(t, "embedded", v1alpha1.Managed, entryFor(app))
	awaitSet(t, set, available)
	awaitServing(t, app.APIService.Name, "True Passed")
	page, err := labtest.Fetch(ctx, metrics+"/metrics")
	must(t, errors.Join(err, contains(page, "plumb_leader 1", "plumb_references{")))

	stop()
	must(t, <-stopped)
	must(t, controllers.CleanUp(t.Context(), cluster.Config(), options))
	if left := conditionOf(registered(t, app), "Serving"); left.Type != "" {
		t.Errorf("the cleanup left %+v", left)
	}
}
