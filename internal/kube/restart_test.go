package kube

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestWaitingProbesShareOneReadinessRequest(t *testing.T) {
	var requests atomic.Int32
	release := make(chan struct{})
	client := clientOf(t, func(http.ResponseWriter, *http.Request) {
		requests.Add(1)
		<-release
	})
	client.lastFailure.Store(new(time.Now()))
	var probes sync.WaitGroup
	for range 50 {
		probes.Go(func() {
			if client.Starting(t.Context()) {
				t.Error("a ready API server counts as starting")
			}
		})
	}
	time.AfterFunc(200*time.Millisecond, func() { close(release) })
	probes.Wait()
	if got := requests.Load(); got != 1 {
		t.Errorf("%d requests, want 1", got)
	}
}

func TestACancelledProbeDoesNotFailTheOthersThatShareItsRequest(t *testing.T) {
	arrived := make(chan struct{})
	hang := func(_ http.ResponseWriter, r *http.Request) {
		close(arrived)
		<-r.Context().Done()
	}
	client := clientOf(t, inSequence(hang, answer(http.StatusOK, "ok")))
	client.lastFailure.Store(new(time.Now()))
	first, cancel := context.WithCancel(t.Context())
	go client.Starting(first)
	<-arrived
	time.AfterFunc(100*time.Millisecond, cancel)
	if client.Starting(t.Context()) {
		t.Error("a ready API server counts as starting")
	}
}
