package neg

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

func TestOnlyAStuckWorkerFailsTheLivenessCheck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unblock := make(chan struct{})
		syncs := newQueue("service", func(_ context.Context, name types.NamespacedName) (time.Duration, error) {
			if name.Name == "stuck" {
				<-unblock
			}
			return 0, errors.New("forbidden")
		})
		var running sync.WaitGroup
		syncs.start(t.Context(), &running)
		defer running.Wait()
		defer syncs.ShutDown()
		controller := &Controller{}
		controller.current.Store(&run{services: syncs, statuses: syncs, pods: syncs})

		syncs.Add(types.NamespacedName{Name: "failing"})
		time.Sleep(time.Hour)
		if err := controller.Healthy(); err != nil {
			t.Errorf("a sync that keeps failing: %v", err)
		}
		syncs.Add(types.NamespacedName{Name: "stuck"})
		time.Sleep(stuckAfter + time.Second)
		if controller.Healthy() == nil {
			t.Error("healthy with a sync that never returns")
		}
		close(unblock)
		synctest.Wait()
		if err := controller.Healthy(); err != nil {
			t.Errorf("after it has returned: %v", err)
		}
	})
}
