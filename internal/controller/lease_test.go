package controller

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestAnExpiredLeaseEndsTheTermAndItsWrites(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	term, endTerm := context.WithCancelCause(t.Context())
	defer endTerm(nil)
	lock := &guardedLock{validFor: time.Hour, endTerm: endTerm}
	send := func(method string) error {
		request, _ := http.NewRequestWithContext(t.Context(), method, server.URL, nil)
		response, err := lock.guardWrites(server.Client().Transport).RoundTrip(request)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}
	succeed := func() error { return nil }

	if err := errors.Join(lock.renew(succeed), send(http.MethodPut), term.Err()); err != nil {
		t.Fatal(err)
	}
	lock.renewedAt = lock.renewedAt.Add(-2 * time.Hour)
	for what, err := range map[string]error{"a write": send(http.MethodPut), "a late renewal": lock.renew(succeed)} {
		if !errors.Is(err, errLeaseExpired) {
			t.Errorf("%s gives %v", what, err)
		}
	}
	if err := send(http.MethodGet); err != nil || term.Err() == nil {
		t.Errorf("a read gives %v, and the term has %v", err, term.Err())
	}
}
