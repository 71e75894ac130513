package neg

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/kubeplumb/plumb/internal/controller/neg"
	"github.com/kubeplumb/plumb/internal/controller/neg/gce"
	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
	"github.com/kubeplumb/plumb/internal/lab/fakecompute"
	"github.com/kubeplumb/plumb/internal/lab/neglab"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the model test's first seed")
	seeds     = flag.Uint64("seeds", 2, "how many seeds the model test tries")
	rounds    = flag.Int("rounds", 5, "how many bursts of changes each seed gets")
)

// startInProcess runs a controller whose stop is a crash: it abandons its calls, and the cloud goes on with them.
func (s *stage) startInProcess(resync time.Duration) (_ *neg.Controller, stop func()) {
	return s.startInProcessWith(s.Config(), resync)
}

func (s *stage) startInProcessWith(config *rest.Config, resync time.Duration) (_ *neg.Controller, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	cloud, err := gce.New(ctx, s.Cloud.ClientConfig())
	s.must(err)
	controller, err := neg.New(config, cloud, neg.Options{ResyncPeriod: resync, GCPeriod: 300 * time.Millisecond, PropagationDelay: time.Second})
	s.must(err)
	ended := make(chan error)
	go func() { ended <- controller.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil && !errors.Is(err, context.Canceled) {
			s.t.Error(err)
		}
	})
	s.t.Cleanup(stop)
	return controller, stop
}

// referee watches every call, and makes some of them fail.
type referee struct {
	mu      sync.Mutex
	random  *rand.Rand
	stormy  bool
	foreign sets.Set[plan.Ref]
	// staying holds the endpoints that have been wanted without a break since the NEGs were last right.
	staying sets.Set[plan.Placement]
	fouls   []string
	faults  int
}

func (r *referee) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *referee) judge(call fakecompute.Call) fakecompute.Fault {
	r.mu.Lock()
	defer r.mu.Unlock()
	if call.Mutates() && r.foreign.Has(call.Ref) {
		r.fouls = append(r.fouls, fmt.Sprintf("touched a foreign NEG: %+v", call))
	}
	for seat := range r.staying {
		if seat.Ref == call.Ref && (call.Method == fakecompute.Delete || call.Method == fakecompute.Detach && slices.Contains(call.Endpoints, seat.Endpoint)) {
			r.fouls = append(r.fouls, fmt.Sprintf("%s should stay in %s, which got %s", seat.Endpoint, call.Ref, call.Method))
		}
	}
	faults := []fakecompute.Fault{
		{Status: http.StatusTooManyRequests}, {Status: http.StatusInternalServerError}, {Status: http.StatusServiceUnavailable},
		{LoseReply: true}, {LoseReply: true}, {OperationError: "INTERNAL_ERROR"}, {Unreachable: "zones/" + zoneB}, {Delay: 100 * time.Millisecond},
	}
	if n := r.random.IntN(3 * len(faults)); r.stormy && n < len(faults) {
		r.faults++
		return faults[n]
	}
	return fakecompute.Fault{}
}

// TestModel has resyncs off, so that they cannot cover up a lost update. A seed fixes the changes, but not the timing.
func TestModel(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := newStage(t, fakecompute.Config{OperationTime: 60 * time.Millisecond, Lag: 100 * time.Millisecond, PageSize: 5, Strict: seed%2 == 0})
			ref := &referee{random: rand.New(rand.NewPCG(seed, 1)), foreign: sets.New[plan.Ref]()}
			m := newModel(s, rand.New(rand.NewPCG(seed, 2)))
			for i, description := range []string{"", "prose", plan.Cluster{UID: "another"}.Describe(ownerOf(m.apps[0].service, 80)), upstreamDescription(ownerOf(m.apps[0].service, 80))} {
				foreign := plan.Ref{Zone: neglab.Zones[i%3], Name: fmt.Sprint("k8s1-01234567-", s.namespace, "-app0-80-", i)}
				s.Cloud.Put(foreign, &fakecompute.Group{Description: description, Endpoints: sets.New(plan.Endpoint{Instance: "vm", IP: "10.0.0.1", Port: 1})})
				ref.foreign.Insert(foreign)
			}
			s.Cloud.SetFaults(ref.judge)
			_, stop := s.startInProcess(time.Hour)
			m.restart = func() { stop(); _, stop = s.startInProcess(time.Hour) }
			m.converge(ref.foreign)

			for range *rounds {
				left := sets.New[plan.Placement]()
				ref.update(func() { ref.stormy, ref.staying = true, m.seats() })
				for range 25 {
					before := m.seats()
					apply := m.change()
					after := m.seats()
					left = left.Union(before.Difference(after))
					ref.update(func() { ref.staying = ref.staying.Union(m.steadyAmong(after)).Difference(left) })
					apply()
					time.Sleep(time.Duration(m.random.IntN(60)) * time.Millisecond)
				}
				m.mend()
				ref.update(func() { ref.stormy = false })
				m.converge(ref.foreign)
				ref.update(func() { s.must(check(len(ref.fouls) == 0, "%q", ref.fouls)) })
			}
			ref.update(func() { t.Logf("%d faults", ref.faults) })
			t.Logf("%d calls, %d of them detaches", len(s.Cloud.Calls()), len(s.calls(fakecompute.Detach, "")))
		})
	}
}
