package probe

import (
	"strconv"
	"testing"

	"k8s.io/apimachinery/pkg/types"
)

func visitOf(service, host, replicas int) Visit {
	return Visit{
		Service:  types.NamespacedName{Name: strconv.Itoa(service)},
		Request:  AppRequest{Protocol: HTTP, Host: strconv.Itoa(host), Path: "/"},
		Replicas: make([]Address, replicas),
	}
}

func TestBudgetKeepsAShareForFailures(t *testing.T) {
	var b budget
	// The second pass must get the same answers.
	for range 2 {
		for service := range RoutineProbes {
			if allowed := b.routine(visitOf(service, 0, 2)) != nil; allowed != (service < RoutineProbes/2) {
				t.Fatalf("backend %d: allowed=%t", service, allowed)
			}
		}
	}
	if !b.afterFailure(visitOf(-1, 0, FailureProbes+1)) {
		t.Error("a backend with more replicas than the budget is passed over")
	}
	if b.afterFailure(visitOf(-2, 0, 1)) {
		t.Error("the budget for failures has no end")
	}
	if !b.afterFailure(visitOf(0, 0, 2)) {
		t.Error("a probe that is paid for is charged again")
	}
}

func TestHostsOfOneBackendShareAConnection(t *testing.T) {
	var b budget
	for host := range 2 * RoutineProbes {
		want := TCP
		if host < routineRequests {
			want = HTTP
		}
		if got := b.routine(visitOf(0, host, 1)); got == nil || *got != want {
			t.Fatalf("host %d: got %v, want %v", host, got, want)
		}
	}
	if b.routine(visitOf(1, 0, 1)) == nil {
		t.Error("one backend's hosts have used up the budget")
	}
}
