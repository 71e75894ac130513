package lab

import (
	"context"
	"fmt"
	"os/exec"
)

// ServeOtherPods has one working server answer for all pods of the simulated node that are no [Replica]: by
// port-forward, and on their addresses, which must be in the given network. It is for more pods than can each have a server.
func (l *Lab) ServeOtherPods(ctx context.Context, network string) error {
	shared := l.NewApp("other-pods", Ingress).Replicas[0]
	if err := shared.Start(ctx); err != nil {
		return err
	}
	l.otherPods.Store(shared)
	route := fmt.Sprintf("route add local %s dev lo src %s\n", network, apiServerIP)
	if err := feed(exec.CommandContext(ctx, "ip", "-batch", "-"), route); err != nil {
		return err
	}
	return nft(ctx, fmt.Sprintf(`table ip other_pods {
		chain output {
			type nat hook output priority -100;
			ip daddr %s dnat to %s
		}
	}`, network, shared.IP))
}

// replicaOf returns the server of a pod, given as NAMESPACE/NAME, or nil.
func (l *Lab) replicaOf(pod string) *Replica {
	replica, found := l.replicas.Load(pod)
	if !found {
		return l.otherPods.Load()
	}
	return replica.(*Replica)
}
