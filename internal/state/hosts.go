package state

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/resource"
)

// A rule depends on the referrers of every namespace, but only on those with its host. Reads by host spare a monitor
// tracing every Ingress again whenever one changes.

// RequireHosts is like [View.Require] on a whole kind, for a caller that looks only at the referrers with one of these hosts.
func (v *View) RequireHosts(kind *resource.Type, hosts ...string) error {
	if v.store.tables[kind].Covered(resource.Scope{}) != nil {
		return v.Require(kind, resource.Scope{}, Required)
	}
	for _, host := range hosts {
		v.record(hostRead(kind, host))
	}
	return nil
}

// hostRead spells the empty host, which matches any, as an asterisk.
func hostRead(kind *resource.Type, host string) Read {
	if host == "" {
		host = "*"
	}
	return Read{Kind: kind, Host: host}
}

// TakeChangedHosts returns the reads by host whose answer may have changed since the last call. Tracking starts with the first call.
func (s *Store) TakeChangedHosts() sets.Set[Read] {
	changed := s.changedHosts
	s.changedHosts = sets.New[Read]()
	return changed
}

func (s *Store) noteChangedHosts(kind *resource.Type, hosts []string) {
	if s.changedHosts == nil {
		return
	}
	for _, host := range hosts {
		s.changedHosts.Insert(hostRead(kind, host))
	}
}
