package finding

import "sync"

// Stage is the step of the trace that gives a reason.
type Stage int

// The stages. Those up to StageAnswer are in the order of the trace. StageController comes before StageService.
const (
	StageReferrer Stage = iota
	StageParent
	StageService
	StageEndpoints
	StageConnection
	StageTLS
	StageAnswer
	StageNEG
	StageAccess
	StageController
)

// String is the stage's name, which is also the Hop of its reasons' entries.
func (s Stage) String() string {
	return [...]string{"referrer", "parent", HopService, HopEndpoints, HopConnection, HopTLS, HopAnswer, "NEG", "access", HopController}[s]
}

// OfReplica reports whether each replica goes through the stage by itself.
func (s Stage) OfReplica() bool { return s == StageConnection || s == StageTLS || s == StageAnswer }

var stages = sync.OnceValue(func() map[Reason]Stage {
	byReason := map[Reason]Stage{}
	for _, entry := range Catalogue() {
		byReason[entry.Reason] = entry.Stage
	}
	return byReason
})

// Stage returns the stage that gives the reason. It is StageReferrer for the empty reason.
func (r Reason) Stage() Stage { return stages()[r] }
