package lab

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// ConnectTunnel is an egress tunnel that speaks HTTP CONNECT, as those of k3s and
// of some Konnectivity set-ups do. It dials from the node, which the firewall spares.
type ConnectTunnel struct {
	// ConfirmsFirst makes it answer 200 before it dials, and then tell of a failure
	// with a 503 inside the tunnel, as Konnectivity did up to 0.33. Otherwise a failure is a 502.
	ConfirmsFirst atomic.Bool

	cut sync.Map // IP → true
}

// Cut makes the tunnel fail to reach an address.
func (t *ConnectTunnel) Cut(ip string) { t.cut.Store(ip, true) }

func (t *ConnectTunnel) carry(client net.Conn) {
	request, err := http.ReadRequest(bufio.NewReader(client))
	if err != nil {
		return
	}
	// A failed write ends the reads that follow it.
	answer := func(status string) { _, _ = io.WriteString(client, "HTTP/1.1 "+status+"\r\n\r\n") }
	server, err := t.dial(request.RequestURI)
	switch {
	case err == nil:
		answer("200 OK")
		splice(client, server)
	case t.ConfirmsFirst.Load():
		answer("200 OK")
		_, _ = client.Read(make([]byte, 16<<10)) // the ClientHello
		answer("503 Service Unavailable")
	default:
		answer("502 Bad Gateway")
	}
}

func (t *ConnectTunnel) dial(address string) (net.Conn, error) {
	ip, _, _ := net.SplitHostPort(address)
	if _, cut := t.cut.Load(ip); cut {
		return nil, syscall.EHOSTUNREACH
	}
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(NodeIP)}, Timeout: 5 * time.Second}
	return dialer.Dial("tcp", address)
}

// splice copies both ways until either side ends, and closes the server's.
func splice(client, server net.Conn) {
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
	_ = server.Close()
}
