package engine

import (
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/trace"
)

// Steps is how many steps a wait has: the objects, the way to their backends, and the backends.
const Steps = 3

// Unmet is one thing that a wait still waits for.
type Unmet struct {
	// Step counts from 1 to Steps, and Awaited says what that step waits for here.
	Step    int
	Awaited string
	// Result says why. Its verdict is never Healthy.
	Result finding.Result
	// NeedsFix is set for a fault that will not heal by itself.
	NeedsFix bool
}

// step is what a wait shows as its progress.
type step struct {
	number  int
	awaited string
}

var (
	stepObjects    = step{1, "the objects to exist"}
	stepRules      = step{1, "the webhook's rules"}
	stepAddress    = step{2, "an address"}
	stepAttached   = step{2, "the route to be attached"}
	stepController = step{2, "the controller to serve the rule"}
	stepEndpoints  = step{2, "ready endpoints"}
	stepBackends   = step{Steps, "the backends to serve"}
)

func (s step) unmet(outcome trace.Outcome) Unmet {
	return Unmet{Step: s.number, Awaited: s.awaited, Result: outcome.Result}
}

// stepOf returns the step at which an outcome holds a wait.
func stepOf(outcome trace.Outcome) step {
	stage := outcome.Reason.Stage()
	switch {
	case outcome.Verdict == finding.Idle:
		return stepRules
	case outcome.Reason == finding.ObjectNotFound:
		return stepObjects
	case outcome.Reason == finding.NoAddress || outcome.Reason == finding.IngressClassNotFound:
		return stepAddress
	case stage == finding.StageController:
		return stepController
	case stage == finding.StageParent:
		return stepAttached
	case calledByAPIServer(outcome) && (stage == finding.StageService || stage == finding.StageEndpoints):
		return stepEndpoints
	}
	return stepBackends
}

func calledByAPIServer(outcome trace.Outcome) bool {
	return outcome.Ref != nil && outcome.Ref.Call != nil
}

// NeedsFix reports whether a fault will not go away by itself.
func NeedsFix(outcome trace.Outcome) bool {
	if outcome.Stuck {
		return true
	}
	entry, _ := finding.Lookup(string(outcome.Reason))
	return outcome.Verdict.AtLeast(finding.Degraded) && entry.Wait != finding.Holds && !mayBeReissued(outcome)
}

// mayBeReissued reports whether a fault is in a TLS Secret, or in a caBundle with an injector, which may be about to be issued anew.
func mayBeReissued(outcome trace.Outcome) bool {
	stage := outcome.Reason.Stage()
	ofCertificate := stage == finding.StageTLS || stage == finding.StageReferrer
	if !ofCertificate || outcome.Reason == "" || outcome.Reason == finding.NotTLS || outcome.Reason == finding.UnexpectedTLS {
		return false
	}
	return !calledByAPIServer(outcome) || outcome.From.Injector != "" || outcome.Ref.Call.Placeholder
}
