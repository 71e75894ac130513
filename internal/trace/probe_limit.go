package trace

import "github.com/kubeplumb/plumb/internal/refs"

// ProbeLimit returns how far a reference's backend may be probed. Nothing may be sent until its namespace has been read.
func (p *Pass) ProbeLimit(ref *refs.Reference) refs.ProbeLimit {
	limit, err := p.State.ProbeLimit(ref)
	if err != nil {
		return refs.ProbeLimit{Restriction: refs.NoProbes}
	}
	return limit
}
