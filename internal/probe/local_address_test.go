package probe

import (
	"context"
	"net"
	"strings"
	"testing"
)

func TestLocalHosts(t *testing.T) {
	local := []string{
		"", "localhost", "LocalHost.", "hooks.localhost", "127.0.0.1", "127.8.9.10", "0.0.0.0", "::", "::1",
		"::ffff:127.0.0.1", "::ffff:0.0.0.0", "169.254.10.20", "fe80::1", "fe80::1%eth0", "::%eth0",
	}
	for _, host := range local {
		if !IsLocalHost(host) || refuseLocalAddress("tcp", net.JoinHostPort(host, "443"), nil) == nil {
			t.Errorf("%q would be dialled", host)
		}
	}
	for _, host := range []string{"hooks.example.com", "localhost.example.com", "10.0.0.1", "192.0.2.1", "2001:db8::1"} {
		if IsLocalHost(host) || refuseLocalAddress("tcp", net.JoinHostPort(host, "443"), nil) != nil {
			t.Errorf("%q would not be dialled", host)
		}
	}
}

func TestANameThatResolvesToLoopbackIsNotDialled(t *testing.T) {
	listener, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	// The dialer does not look at the name, so this one stands for any.
	conn, attempt := new(Round).dial(ctx, cancel, Address{Host: "localhost", Port: int32(listener.Addr().(*net.TCPAddr).Port)})
	if conn != nil || attempt.Symptom != Inconclusive || !strings.Contains(attempt.Text, "never dials") {
		t.Errorf("connected: %t, attempt: %+v", conn != nil, attempt)
	}
}
