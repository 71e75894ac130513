package trace

import (
	"fmt"
	"slices"
	"time"

	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/settings"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// Input is everything that a trace depends on.
type Input struct {
	State  *state.View
	Probes Probes
	Now    time.Time
	// Waiting is set for plumb wait, which must also hear of what is about to change, such as pods that a rollout will replace.
	Waiting bool
	// Hops makes each result list every hop and replica, not only the one that failed.
	Hops bool
	// FewReplicas is set where the whole run is small enough to look at every replica of every app.
	FewReplicas bool
	// FaultsOnly leaves out the checks that can only raise a doubt.
	FaultsOnly bool
	// Commands says how to write the commands in a fix.
	Commands CommandStyle
	Settings settings.Settings
}

// Probes gives the trace the results of probes. It answers from what it has, and records what it was asked for and lacks.
type Probes interface {
	// Settings says which probes are allowed.
	Settings() probe.Options
	// Replica returns the probes of one replica, or nil if they are not in yet.
	Replica(ref *refs.Reference, at probe.Address) *probe.Replica
	// EndToEnd returns what the API server's own calls showed while the Service had the given replicas.
	EndToEnd(ref *refs.Reference, replicas string, webhooks probe.Webhooks) probe.EndToEnd
	// Service returns how a handshake with a Service's cluster IP went while it had the given replicas, or nil if it is not in yet.
	Service(ref *refs.Reference, clusterIP, replicas string) *probe.Handshake
	// Visit returns what a request for an app showed, or nil if it is not in yet.
	Visit(probe.Visit) *probe.Visited
	// RequestThroughIngress returns the result of a request from outside, or nil if it is not in yet.
	RequestThroughIngress(ref *refs.Reference, request probe.IngressRequest) *probe.Attempt
}

// Pass is one run of a kind's Check over one referrer. It only collects output: no hop reads what another wrote to it.
type Pass struct {
	Input
	Kind     *Kind
	Referrer *refs.Referrer

	inScope  func(*refs.Reference) bool
	outcomes []Outcome
	notes    []string
	address  string
	expiries []Expiry
}

// Run checks a referrer, and returns at least one outcome. References that inScope rejects get none. A nil inScope accepts all.
func Run(in Input, kind *Kind, referrer *refs.Referrer, inScope func(*refs.Reference) bool) []Outcome {
	return run(in, kind, referrer, inScope, func(p *Pass, referrer *refs.Referrer) {
		kind.Check(p, referrer)
		if len(p.outcomes) == 0 {
			p.Report(Result{Field: "spec", Finding: Healthy("It names no Service.")})
		}
	})
}

// RunCheck is like [Run], with another function in place of the kind's Check. It may return no outcome.
func RunCheck(in Input, kind *Kind, referrer *refs.Referrer, check func(*Pass, *refs.Referrer)) []Outcome {
	return run(in, kind, referrer, nil, check)
}

func run(in Input, kind *Kind, referrer *refs.Referrer, inScope func(*refs.Reference) bool, check func(*Pass, *refs.Referrer)) []Outcome {
	p := &Pass{Input: in, Kind: kind, Referrer: referrer, inScope: inScope}
	p.outcomes = make([]Outcome, 0, len(referrer.References))
	check(p, referrer)
	p.markIgnored()
	// References have unique IDs already, but an object may also repeat a TLS entry or a parent.
	seen := refs.IDSet{}
	for i := range p.outcomes {
		p.outcomes[i].ID, p.outcomes[i].Notes = seen.Unique(p.outcomes[i].ID), p.notes
		p.outcomes[i].Expiries = p.expiries
	}
	return p.outcomes
}

// InScope reports whether the caller wants a result for a reference.
func (p *Pass) InScope(ref *refs.Reference) bool { return p.inScope == nil || p.inScope(ref) }

// SetAddress says where the referrer is served. The results that are reported afterwards carry it.
func (p *Pass) SetAddress(address string) { p.address = text.Printable(address) }

// Note adds a sentence to the report's summary, about something that plumb could not see or do.
func (p *Pass) Note(format string, args ...any) {
	if note := text.Printable(fmt.Sprintf(format, args...)); !slices.Contains(p.notes, note) {
		p.notes = append(p.notes, note)
	}
}
