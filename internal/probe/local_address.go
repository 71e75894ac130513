package probe

import (
	"errors"
	"net"
	"net/netip"
	"strings"
	"syscall"
)

// errLocalAddress stops a connection to an address that means another machine here than it does at the API server.
var errLocalAddress = errors.New("the name resolves to a loopback or link-local address, which plumb never dials")

// IsLocalHost reports whether a host is relative to whoever dials it: localhost, or a loopback, unspecified or link-local address.
// From here it would lead to the user's own machine or its cloud's metadata server, and never to the API server's.
func IsLocalHost(host string) bool {
	name := strings.TrimSuffix(strings.ToLower(host), ".")
	if name == "" || name == "localhost" || strings.HasSuffix(name, ".localhost") {
		return true
	}
	ip, err := netip.ParseAddr(name)
	if err != nil {
		return false
	}
	ip = ip.WithZone("").Unmap()
	return ip.IsLoopback() || ip.IsUnspecified() || ip.IsLinkLocalUnicast() || ip.IsLinkLocalMulticast()
}

// dialerFor returns the dialer for a direct connection. For a host outside the cluster,
// it checks each address after the name is resolved and before anything is sent.
func dialerFor(at Address) *net.Dialer {
	dialer := &net.Dialer{Timeout: dialTimeout}
	if at.Pod == "" {
		dialer.Control = refuseLocalAddress
	}
	return dialer
}

func refuseLocalAddress(_, address string, _ syscall.RawConn) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil || IsLocalHost(host) {
		return errLocalAddress
	}
	return nil
}
