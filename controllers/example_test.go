package controllers_test

import (
	"log"

	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/kubeplumb/plumb/controllers"
)

func ExampleAdd() {
	ctx := signals.SetupSignalHandler()
	mgr, err := manager.New(config.GetConfigOrDie(), manager.Options{LeaderElection: true, LeaderElectionID: "my-operator"})
	if err != nil {
		log.Fatal(err)
	}
	if err := controllers.Add(ctx, mgr, controllers.Options{Health: true, APIServices: true}); err != nil {
		log.Fatal(err)
	}
	if err := mgr.Start(ctx); err != nil {
		log.Fatal(err)
	}
}
