package live

import (
	"testing"

	"github.com/kubeplumb/plumb/internal/state"
)

func TestAChangeAffectsOnlyTheReadsThatCoverIt(t *testing.T) {
	changes := Changes{}
	changes.add(state.Services, "shop")
	changes.add(state.Secrets, "")
	for read, want := range map[state.Read]bool{
		{Kind: state.Services, Namespace: "shop"}: true,
		{Kind: state.Services, Namespace: "bank"}: false,
		{Kind: state.Services}:                    true,
		{Kind: state.Secrets, Namespace: "bank"}:  true,
		{Kind: state.Pods, Namespace: "shop"}:     false,
		{Kind: state.Pods}:                        false,
	} {
		if got := changes.Affect(read); got != want {
			t.Errorf("%s in %q: got %t", read.Kind.Resource, read.Namespace, got)
		}
	}
}
