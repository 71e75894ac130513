package lab

import (
	"context"
	"fmt"
	"net"
	"os"

	"google.golang.org/grpc"
	konnectivity "sigs.k8s.io/apiserver-network-proxy/konnectivity-client/proto/client"
)

const (
	egressFile   = "egress.yaml"
	egressConfig = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- name: cluster
  connection: {proxyProtocol: GRPC, transport: {uds: {udsName: %q}}}
`
)

// deadTunnel is a Konnectivity server to which no node's agent has connected.
type deadTunnel struct {
	konnectivity.UnimplementedProxyServiceServer
	server *grpc.Server
}

func (*deadTunnel) Proxy(stream konnectivity.ProxyService_ProxyServer) error {
	packet, err := stream.Recv()
	if err != nil {
		return err
	}
	return stream.Send(&konnectivity.Packet{
		Type: konnectivity.PacketType_DIAL_RSP,
		Payload: &konnectivity.Packet_DialResponse{DialResponse: &konnectivity.DialResponse{
			Random: packet.GetDialRequest().GetRandom(),
			Error:  "No agent available",
		}},
	})
}

// BreakTunnel restarts the control plane behind a tunnel that leads nowhere,
// so that it reaches no Service, pod or kubelet.
func (l *Lab) BreakTunnel(ctx context.Context) error {
	socket := l.path("tunnel.sock")
	if err := os.WriteFile(l.path(egressFile), fmt.Appendf(nil, egressConfig, socket), 0o600); err != nil {
		return err
	}
	listener, err := (&net.ListenConfig{}).Listen(ctx, "unix", socket)
	if err != nil {
		return err
	}
	server := grpc.NewServer()
	l.tunnel = &deadTunnel{server: server}
	konnectivity.RegisterProxyServiceServer(server, l.tunnel)
	go func() { _ = server.Serve(listener) }() // ends with Stop
	return l.restartControlPlane(ctx)
}

// MendTunnel undoes [Lab.BreakTunnel].
func (l *Lab) MendTunnel(ctx context.Context) error {
	if l.tunnel == nil {
		return nil
	}
	l.tunnel.server.Stop()
	l.tunnel = nil
	return l.restartControlPlane(ctx)
}
