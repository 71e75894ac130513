package neg

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/kubeplumb/plumb/internal/controller/neg/gce"
)

func TestWaitingForAQuotaToRefillIsNotReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var retry backoff
		start := time.Now()
		for retry.persistentError() == nil {
			time.Sleep(time.Until(retry.retryAt))
			retry = retry.after(&gce.Error{Cause: gce.Throttled})
		}
		if took := time.Since(start); took < 2*time.Minute || took > 3*time.Minute {
			t.Errorf("reported after %s", took)
		}
	})
}
