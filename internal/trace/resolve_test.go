package trace

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"pgregory.net/rapid"

	"github.com/kubeplumb/plumb/internal/state"
)

// -rapid.seed overrides this.
func init() { _ = flag.Set("rapid.seed", "1") }

func TestResolveTakesOneAddressFamily(t *testing.T) {
	slice := func(family discoveryv1.AddressType, addresses ...string) *state.Slice {
		s := &state.Slice{Family: family, Ports: []state.SlicePort{{Number: 8443}}}
		for _, address := range addresses {
			s.Endpoints = append(s.Endpoints, state.Endpoint{Address: address})
		}
		return s
	}
	v4, v6 := slice("IPv4", "10.244.0.1"), slice("IPv6", "fd00::1")
	for description, c := range map[string]struct {
		primary discoveryv1.AddressType
		from    []*state.Slice
		want    []string
	}{
		"IPv4 first":           {"IPv4", []*state.Slice{v6, v4}, []string{"10.244.0.1"}},
		"IPv6 first":           {"IPv6", []*state.Slice{v4, v6}, []string{"fd00::1"}},
		"an empty primary":     {"IPv4", []*state.Slice{slice("IPv4"), v6}, []string{"fd00::1"}},
		"host names never are": {"IPv4", []*state.Slice{slice("FQDN", "example.com")}, nil},
	} {
		got := Resolve(&state.Service{Family: c.primary}, corev1.ServicePort{}, c.from)
		if !slices.EqualFunc(got, c.want, func(r Replica, address string) bool { return r.Address == address }) {
			t.Errorf("%s: got %v, want %v", description, got, c.want)
		}
	}
}

func TestResolveListsEachAddressOnceAndPrefersTheReadyEntry(t *testing.T) {
	endpoints := rapid.Custom(func(t *rapid.T) state.Endpoint {
		endpoint := rapid.SampledFrom([]state.Endpoint{{Ready: true, Serving: true}, {}, {Serving: true, Terminating: true}}).Draw(t, "conditions")
		endpoint.Address = fmt.Sprint("10.244.0.", rapid.IntRange(1, 3).Draw(t, "address"))
		endpoint.Pod = rapid.SampledFrom([]string{"", "a", "b"}).Draw(t, "pod")
		return endpoint
	})
	ports := rapid.SampledFrom([][]state.SlicePort{
		nil, {{Name: "metrics", Number: 9090}}, {{Name: "https", Number: 8443}}, {{Name: "metrics", Number: 9090}, {Name: "https", Number: 9443}},
	})
	rapid.Check(t, func(t *rapid.T) {
		var from []*state.Slice
		wantReady := map[string]bool{}
		for range rapid.IntRange(0, 4).Draw(t, "slices") {
			slice := &state.Slice{Family: "IPv4", Managed: true, Ports: ports.Draw(t, "ports"), Endpoints: rapid.SliceOfN(endpoints, 0, 3).Draw(t, "endpoints")}
			from = append(from, slice)
			for _, port := range slice.Ports {
				for _, endpoint := range slice.Endpoints {
					if key := fmt.Sprint(endpoint.Address, ":", port.Number); port.Name == "https" {
						wantReady[key] = wantReady[key] || endpoint.Ready
					}
				}
			}
		}
		service, port := &state.Service{Family: "IPv4"}, corev1.ServicePort{Name: "https", Port: 443}
		got := Resolve(service, port, from)
		ready := map[string]bool{}
		for _, replica := range got {
			ready[fmt.Sprint(replica.Address, ":", replica.Port)] = replica.Ready
		}
		if len(got) != len(wantReady) || !maps.Equal(ready, wantReady) {
			t.Fatalf("got %v, want %v", got, wantReady)
		}
		if again := Resolve(service, port, rapid.Permutation(from).Draw(t, "order")); !slices.Equal(again, got) {
			t.Fatalf("the order of the slices matters: %v, then %v", got, again)
		}
	})
}
